package environments

import (
	"encoding/json"
	"mime"
	"net/http"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/web/internal/site"
)

// maxValue is how many bytes of a value the page shows. One may have megabytes, and would come with every update.
const maxValue = 16 << 10

// valueText is a string as it is, and anything else as JSON.
func valueText(value json.RawMessage) (text string, whole bool) {
	text = grain.Value{JSON: value}.Text()
	if len(text) > maxValue {
		return strings.ToValidUTF8(text[:maxValue], "") + "…", false
	}
	return text, true
}

// reveal answers the POST with the page itself, and does not redirect, so that no URL ever shows a secret.
func reveal(r *site.Request) error {
	outputs, err := r.Engine.Envs.Outputs(r.Context(), r.Caller, r.PathValue("id"), true)
	if err != nil {
		return err
	}
	p, err := readPage(r, r.PathValue("id"))
	if err != nil {
		return err
	}
	p.Outputs, p.revealed = outputs, true
	return p.show(r, http.StatusOK)
}

func downloadOutputs(r *site.Request) error {
	outputs, err := r.Engine.Envs.Outputs(r.Context(), r.Caller, r.PathValue("id"), false)
	if err != nil {
		return err
	}
	attach(r, "application/json", "outputs.json")
	return json.NewEncoder(r.Writer).Encode(outputs)
}

func attach(r *site.Request, contentType, name string) {
	r.Writer.Header().Set("Content-Type", contentType)
	r.Writer.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}
