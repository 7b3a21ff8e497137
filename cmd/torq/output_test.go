package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

func TestAnyNoColorTurnsColoursOff(t *testing.T) {
	t.Parallel()
	colour := regexp.MustCompile(`\x1b\[(\d+;)*3[1-8][;m]`)
	for value, coloured := range map[string]bool{"": true, "1": false, "yes": false} {
		t.Run("NO_COLOR="+value, func(t *testing.T) {
			term := newTerminal(t)
			term.environ = append(term.environ, "NO_COLOR="+value)
			term.start("bp", "validate", "blueprints/one.yaml")
			term.expect("is valid", "")
			term.exits(0)
			if colour.MatchString(term.raw()) != coloured {
				t.Errorf("it wrote %q", term.raw())
			}
		})
	}
}

func TestJSONCannotSteerATerminal(t *testing.T) {
	term := newTerminal(t)
	const value = "a\u009b31mb\x7fc\u202ed\u2066e\x1bé"
	term.aside("param", "set", "odd", value)
	term.start("param", "list", "-o", "json")
	term.expect("]", "")
	term.exits(0)
	shown, piped := term.raw(), term.aside("param", "list", "-o", "json")
	if !strings.Contains(shown, `a\u009b31mb\u007fc\u202ed\u2066e\u001bé`) || !strings.Contains(piped, "\u202e") {
		t.Errorf("the terminal got %q, and a pipe %q", shown, piped)
	}
	var fromTerminal, fromPipe []map[string]any
	if err := errors.Join(json.Unmarshal([]byte(shown), &fromTerminal), json.Unmarshal([]byte(piped), &fromPipe)); err != nil || !reflect.DeepEqual(fromTerminal, fromPipe) {
		t.Errorf("%v is not %v: %v", fromTerminal, fromPipe, err)
	}
}

func TestAListPrintedInPartsIsTheSameJSON(t *testing.T) {
	type item struct{ Texts []string }
	small, large := item{[]string{"<a>\n", "b"}}, item{[]string{strings.Repeat("x", heldJSON)}}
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
