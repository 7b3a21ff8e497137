package settings

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/a-h/templ"

	"github.com/torq-env/torq/api/status"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/spaces"
	"github.com/torq-env/torq/web/internal/site"
)

func limits() section {
	return section{
		name: "limits", title: "Limits", icon: "clock", reader: access.Viewer,
		about: "What holds for every launch and extension in this space, whoever asks and whatever the blueprint.",
		list: func(r *site.Request) (templ.Component, error) {
			present, err := r.Engine.Spaces.Limits(r.Context(), r.Caller)
			return limitList(present), err
		},
		editors: editors{"edit": editLimits},
	}
}

func editLimits(r *site.Request) (editor, error) {
	present, err := r.Engine.Spaces.Limits(r.Context(), r.Caller)
	fields := []control{
		line("max_duration", "Longest duration", "Such as 8h or 3d, from the launch and with extensions. A number alone is minutes.",
			spaces.FormatDurationLimit(present.MaxDuration)),
		line("max_environments", "Most live at once", "", spaces.FormatCountLimit(present.MaxEnvironments)),
		line("max_per_owner", "Most live for one owner", "An owner is a user or a token.", spaces.FormatCountLimit(present.MaxPerOwner)),
		note("An empty field is no limit. No environment is ended or shortened."),
	}
	return editor{title: "The limits of " + r.Caller.Space, fields: fields, version: present.Version, save: func() (*secret, error) {
		most, mostErr := strconv.Atoi(cmp.Or(r.Line("max_environments"), "0"))
		perOwner, perOwnerErr := strconv.Atoi(cmp.Or(r.Line("max_per_owner"), "0"))
		if mostErr != nil || perOwnerErr != nil {
			return nil, status.Errorf(http.StatusBadRequest, "give the most live environments as whole numbers, or leave them empty")
		}
		change := spaces.LimitsChange{MaxDuration: new(r.Line("max_duration")), MaxEnvironments: &most, MaxPerOwner: &perOwner}
		_, err := r.Engine.Spaces.ChangeLimits(r.Context(), r.Caller, change)
		return nil, err
	}}, err
}
