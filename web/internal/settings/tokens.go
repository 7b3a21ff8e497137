package settings

import (
	"net/http"

	"github.com/torq-env/torq/api/status"
	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/web/internal/site"
)

func tokens(e *engine.Engine) section {
	return section{
		name: "tokens", title: "Tokens", icon: "key", reader: access.Admin, add: "New token",
		about:   "How scripts and pipelines call torq.",
		list:    searchable(asCaller(e.Access.Tokens), "token", func(token access.Token) string { return token.Name }, tokenList),
		editors: editors{"new": newToken},
		actions: actions{"remove": func(r *site.Request, name string) error {
			// Without this token no command can reach the local server, so the API restarts it. A page cannot.
			if r.Local() && name == access.AdminName && isAccountAdmin(r.Caller) {
				return status.Errorf(http.StatusConflict, "the local server must restart to replace this token; run `torq token revoke admin`")
			}
			return r.Engine.Access.RevokeToken(r.Context(), scopedCaller(r), name)
		}},
	}
}

func newToken(r *site.Request) (editor, error) {
	fields := []control{
		required("name", "Name", "It acts, and owns its environments, under this name."), roleChoice("Role", access.Member),
		line("duration", "Duration", "Such as 12h or 30d. A number alone is minutes, and empty is 90 days."),
		checkbox("no_expiry", "Keep it until it is revoked", ""), scopeChoice(r),
	}
	return editor{title: "New token", fields: fields, save: func() (*secret, error) {
		made, err := r.Engine.Access.CreateToken(r.Context(), scopedCaller(r), access.TokenRequest{
			Name: r.Line("name"), Role: access.Role(r.Line("role")), Duration: r.Line("duration"), NoExpiry: r.Line("no_expiry") == "true",
		})
		lasts := "It lasts until it is revoked."
		if !made.ExpiresAt.IsZero() {
			lasts = "It expires on " + made.ExpiresAt.Format("2 Jan 2006, at 15:04 UTC") + "."
		}
		return &secret{
			title: "The token " + made.Name, value: made.Secret,
			advice: "Give it to torq as `TORQ_TOKEN`, or to the API as a bearer token. " + lasts,
		}, err
	}}, nil
}
