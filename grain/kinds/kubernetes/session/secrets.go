package session

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/torq-env/torq/grain/kinds/kubernetes/manifest"
)

// secretValues yields the values of a Secret, with their paths.
func secretValues(o manifest.Object) func(yield func(path, value string) bool) {
	return func(yield func(path, value string) bool) {
		if o.Ref().Type() != "Secret" {
			return
		}
		for _, field := range []string{"data", "stringData"} {
			for key, value := range o.Get(field).ForEach {
				// The colon keeps a key of digits from being an index.
				if !yield(field+".:"+gjson.Escape(key.Str), value.String()) {
					return
				}
			}
		}
	}
}

// MaskSecrets hides the values of these objects' Secrets wherever else they turn up, as in a chart's notes. A Secret also
// holds users' names and whole files of settings, and to hide their words everywhere would make a plan unreadable.
func (s *Session) MaskSecrets(objects []manifest.Object) {
	named := map[string]bool{}
	for _, o := range objects {
		ref := o.Ref()
		for _, word := range strings.Split(ref.Name, "-") {
			named[word] = true
		}
		named[ref.Name], named[ref.Namespace] = true, true
	}
	for _, o := range objects {
		for path, value := range secretValues(o) {
			if decoded, err := base64.StdEncoding.DecodeString(value); err == nil && strings.HasPrefix(path, "data.") {
				value = string(decoded)
			}
			for _, secret := range worthHiding(path, strings.TrimSpace(value)) {
				if !named[secret] {
					s.Mask.Add(secret)
				}
			}
		}
	}
}

const secretWord = `(?i:pass|secret|token|key|pin)`

var (
	secretKey = regexp.MustCompile(secretWord)
	// secretLine finds the value of a setting such as `password: x`, or a line of base64.
	secretLine = regexp.MustCompile(`(?m)` + secretWord + `\w*["']?[ \t]*[:=][ \t]*["']?([^\s"',]{8,})|^\s*([A-Za-z0-9+/=]{32,})\s*$`)
)

func worthHiding(key, value string) (secrets []string) {
	const shortest = 8
	if !strings.Contains(value, "\n") && (len(value) >= shortest || secretKey.MatchString(key)) {
		return []string{value}
	}
	for _, found := range secretLine.FindAllStringSubmatch(value, -1) {
		secrets = append(secrets, found[1]+found[2])
	}
	return secrets
}

// FoldStringData moves a Secret's stringData into its data, as the server would. The server does not know whose a key of
// data is that came from stringData, and so would keep one that an update has removed.
func FoldStringData(o manifest.Object) (manifest.Object, error) {
	folded := o
	for path, value := range secretValues(o) {
		key, isString := strings.CutPrefix(path, "stringData.")
		if given := o.Get(strings.Replace(path, ".:", ".", 1)); given.Type != gjson.String && given.Type != gjson.Null {
			// The server's own error would quote it.
			return nil, fmt.Errorf("%s: the value of %s is not text; put it in quotes", o.Ref(), strings.Replace(path, ".:", ".", 1))
		} else if !isString {
			continue
		} else if !folded.Get("data").IsObject() {
			folded, _ = sjson.SetRawBytes(folded, "data", []byte("{}"))
		}
		folded, _ = sjson.SetBytes(folded, "data."+key, base64.StdEncoding.EncodeToString([]byte(value))) // the paths are valid
	}
	if o.Ref().Type() != "Secret" {
		return o, nil
	}
	return sjson.DeleteBytes(folded, "stringData")
}

// shown returns one side of a change as people may see it. A Secret's value that differs on the other side is labelled.
func (s *Session) shown(o, other manifest.Object, label string) (manifest.Object, error) {
	if o == nil {
		return nil, nil
	}
	o = essence(o)
	others := maps.Collect(secretValues(other))
	for path, value := range secretValues(o) {
		hidden := "(hidden)"
		if otherValue, both := others[path]; both && otherValue != value {
			hidden = "(hidden, " + label + ")"
		}
		o, _ = sjson.SetBytes(o, path, hidden) // the path is valid
	}
	hidden, err := s.Mask.HideJSON(json.RawMessage(o))
	if other != nil && err == nil && o.Ref().Type() != "Secret" {
		hidden = s.hideCounterparts(hidden, "", o.Get("@this"), other.Get("@this"))
	}
	return manifest.Object(hidden), err
}

// hideCounterparts hides each text whose place has a secret on the other side, such as a password that was set by hand.
func (s *Session) hideCounterparts(o []byte, path string, own, other gjson.Result) []byte {
	switch {
	case own.Raw == other.Raw || !other.Exists():
	case own.Type == gjson.String && other.Type == gjson.String && s.Mask.Hide(other.Str) != other.Str && s.Mask.Hide(own.Str) == own.Str:
		if gjson.GetBytes(o, path[1:]).Str == own.Str {
			o, _ = sjson.SetBytes(o, path[1:], "(hidden)") // the path exists
		}
	case own.Type == gjson.JSON:
		for key, member := range own.ForEach {
			o = s.hideCounterparts(o, path+"."+gjson.Escape(key.String()), member, other.Get(gjson.Escape(key.String())))
		}
	}
	return o
}
