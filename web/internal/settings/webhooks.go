package settings

import (
	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/notify"
	"github.com/torq-env/torq/web/internal/site"
	"github.com/torq-env/torq/web/internal/ui"
)

func webhooks(e *engine.Engine) section {
	return section{
		name: "webhooks", title: "Webhooks", icon: "send", reader: access.Admin, add: "New webhook",
		about:   "Where torq sends word of this space's environments.",
		list:    searchable(asCaller(e.Notify.Webhooks), "webhook", func(hook notify.Webhook) string { return hook.Name }, webhookList),
		editors: editors{"new": newWebhook},
		actions: actions{
			"remove": func(r *site.Request, name string) error {
				return r.Engine.Notify.RemoveWebhook(r.Context(), r.Caller, name)
			},
			"test": func(r *site.Request, name string) error {
				_, err := r.Engine.Notify.TestWebhook(r.Context(), r.Caller, name)
				return err
			},
		},
	}
}

func newWebhook(r *site.Request) (editor, error) {
	fields := []control{
		required("name", "Name", ""), required("url", "Address", "Only its host is shown afterwards."),
		radios("format", "Format", "", "json", "json", "slack"),
		newControl(ui.Choices, ui.Field{
			Name: "events", Label: "Events", Hint: "Tick none for all of them.", Type: "checkbox",
			Options: ui.Options(notify.WebhookEvents()...),
		}),
	}
	return editor{title: "New webhook", fields: fields, save: func() (*secret, error) {
		request := notify.WebhookRequest{
			Name: r.Line("name"), URL: r.Line("url"), Format: r.Line("format"),
			Events: site.Checked(r.PostForm["events"]),
		}
		made, err := r.Engine.Notify.AddWebhook(r.Context(), r.Caller, request)
		if request.Format == "slack" {
			return nil, err // Slack checks no signature
		}
		return &secret{
			title: "The secret of " + request.Name, value: made,
			advice: "Every message is signed with it, so that the receiver can tell that it came from torq.",
		}, err
	}}, nil
}
