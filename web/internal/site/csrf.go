package site

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"

	"github.com/torq-env/torq/web/internal/ui"
)

const (
	maxForm = 16 << 20
	// maxStrangersForm is room enough to sign in.
	maxStrangersForm = 64 << 10
)

// guarded lets a request that may change something through only if it came from one of this site's own forms.
func (r *Request) guarded(handle Handler) error {
	if r.Method == http.MethodGet || r.Method == http.MethodHead || r.Pattern == "/" {
		return handle(r)
	}
	if r.site.origins.Check(r.Request) != nil {
		return Refuse(http.StatusForbidden, "this form was sent from another site, so nothing was done")
	}
	limit := int64(maxStrangersForm)
	if r.SignedIn() {
		limit = maxForm
	}
	r.Body = http.MaxBytesReader(r.Writer, r.Body, limit)
	if err := r.ParseForm(); errors.As(err, new(*http.MaxBytesError)) {
		return Refuse(http.StatusRequestEntityTooLarge, "the form is larger than %d KiB", limit>>10)
	} else if err != nil {
		return Refuse(http.StatusBadRequest, "the form cannot be read; go back, and send it again")
	}
	secret := cmp.Or(r.session, r.cookie(visitorCookie))
	if secret == "" || !hmac.Equal([]byte(r.PostForm.Get(ui.CSRFField)), []byte(tokenFor(secret))) {
		return Refuse(http.StatusForbidden, "this form is out of date, or cookies are off, so nothing was done; go back, reload the page, and send it again")
	}
	r.Caller.Version = r.PostForm.Get(ui.VersionField)
	return handle(r)
}

// csrfToken gives a stranger the cookie that their token is bound to.
func (r *Request) csrfToken() string {
	secret := cmp.Or(r.session, r.cookie(visitorCookie))
	if secret == "" {
		secret = rand.Text()
		r.setCookie(visitorCookie, secret, 0)
	}
	return tokenFor(secret)
}

func tokenFor(secret string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte("csrf"))
	return hex.EncodeToString(mac.Sum(nil))
}
