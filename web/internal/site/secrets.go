package site

import (
	"errors"
	"maps"
	"net/http"
	"strings"

	"github.com/torq-env/torq/api/status"
	"github.com/torq-env/torq/web/internal/ui"
)

// RestoreSecrets fills the masked fields that were left empty with what was typed into them before the form was refused.
// Its error is for the form, which is otherwise whole.
func (r *Request) RestoreSecrets(isMasked func(field string) bool) (err error) {
	for name, sealed := range maps.Clone(r.PostForm) {
		field, kept := strings.CutPrefix(name, ui.KeptPrefix)
		if !kept || !isMasked(field) || r.PostForm.Get(field) != "" {
			continue
		}
		secret, ok := r.Unseal(field, sealed[0])
		if r.PostForm.Set(field, secret); !ok {
			err = errors.Join(err, status.Errorf(http.StatusBadRequest, "the value of %q was typed during another sign-in, or is damaged; enter it again", field[strings.IndexByte(field, '.')+1:]))
		}
	}
	return err
}
