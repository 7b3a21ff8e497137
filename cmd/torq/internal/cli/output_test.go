package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

func TestAListPrintedInPartsIsTheSameJSON(t *testing.T) {
	type item struct{ Texts []string }
	small, large := item{[]string{"<a>\n", "b"}}, item{[]string{strings.Repeat("x", jsonBufferSize)}}
	for _, items := range [][]item{{}, {small}, {small, large, small, large}} {
		for _, failure := range []error{nil, errors.New("broken")} {
			var got, want bytes.Buffer
			flush := func(text *bytes.Buffer) error {
				_, err := text.WriteTo(&got)
				return err
			}
			err := errors.Join(encodeJSON(&want, "", items), encodeJSONList(flush, func(add func(item) error) (err error) {
				for _, one := range items {
					err = errors.Join(err, add(one))
				}
				return errors.Join(err, failure)
			}))
			if !errors.Is(err, failure) || failure == nil && got.String() != want.String() {
				t.Errorf("%d items gave %.80q, %v", len(items), got.String(), err)
			} else if failure != nil && (json.Valid(got.Bytes()) || len(items) < 2 && got.Len() > 0) {
				t.Errorf("a failure after %d items left %.80q", len(items), got.String())
			}
		}
	}
}
