package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine/notify"
)

func (h *handlers) ListWebhooks(c echo.Context, space string) error {
	return answerList[wire.WebhookList](c, wireWebhook)(h.engine.Notify.Webhooks(ctx(c), caller(c, space)))
}

func (h *handlers) AddWebhook(c echo.Context, space string) error {
	request, err := readBody[wire.WebhookRequest](c)
	if err != nil {
		return err
	}
	hook := notify.WebhookRequest{Name: request.Name, URL: request.URL, Format: request.Format, Secret: request.Secret, Events: request.Events}
	return answer(c, http.StatusCreated, func(secret string) wire.NewWebhook {
		return wire.NewWebhook{Name: hook.Name, Secret: secret}
	})(h.engine.Notify.AddWebhook(ctx(c), caller(c, space), hook))
}

func (h *handlers) RemoveWebhook(c echo.Context, space, name string) error {
	return done(c, h.engine.Notify.RemoveWebhook(ctx(c), caller(c, space), name))
}

func (h *handlers) TestWebhook(c echo.Context, space, name string) error {
	return answer(c, http.StatusOK, wireWebhook)(h.engine.Notify.TestWebhook(ctx(c), caller(c, space), name))
}

func wireWebhook(hook notify.Webhook) wire.Webhook {
	return wire.Webhook{
		Name: hook.Name, Host: hook.Host, Format: hook.Format, Events: append([]string{}, hook.Events...),
		DeliveredAt: timeOrNull(hook.DeliveredAt), LastError: hook.LastError,
	}
}
