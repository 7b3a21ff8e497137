package status

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/store"
)

func TestOnlyTextMeantForTheCallerIsShown(t *testing.T) {
	for _, test := range []struct {
		err     error
		code    int
		message string
	}{
		{fmt.Errorf("demo: %w", fault.ErrNotFound), http.StatusNotFound, "demo: " + fault.ErrNotFound.Error()},
		{fmt.Errorf("/srv/torq.db: %w", store.ErrFull), http.StatusServiceUnavailable, store.ErrFull.Error()},
		{errors.Join(fault.ErrInvalid, store.ErrFull), http.StatusServiceUnavailable, store.ErrFull.Error()},
		{Errorf(http.StatusGone, "too late"), http.StatusGone, "too late"},
		{errors.New("password=hunter2"), http.StatusInternalServerError, "the server failed; its log says why"},
	} {
		if code, message := Of(test.err); code != test.code || message != test.message {
			t.Errorf("Of(%q) = %d, %q; want %d, %q", test.err, code, message, test.code, test.message)
		}
	}
}
