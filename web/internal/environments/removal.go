package environments

import (
	"net/http"

	"github.com/torq-env/torq/engine/updates"
	"github.com/torq-env/torq/web/internal/site"
)

// removal asks whether a change may destroy grains.
type removal struct {
	grains []string
	// An update has its draft, and a rollback the revision that it goes to.
	draft string
	to    int
}

// consent covers only the grains that the visitor was shown. If more vanish by now, they are asked again.
func consent(r *site.Request) updates.Consent { return updates.Consent{Remove: r.PostForm["remove"]} }

func (m removal) ask(r *site.Request) error {
	p, err := readPage(r, r.PathValue("id"))
	if err != nil {
		return err
	}
	return r.Page(http.StatusConflict, frame("Confirm what is destroyed"), removalPage(p, m))
}
