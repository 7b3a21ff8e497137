package blueprint

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/hashicorp/go-version"

	"github.com/torq-env/torq/blueprint/internal/document"
	"github.com/torq-env/torq/blueprint/suggest"
)

// setting is a scalar of a grain that may be a template. The same parse function checks it in Parse,
// when it is literal, and after rendering. A nil setting is one that is not set.
type setting[T any] struct {
	text  *text
	parse func(string) (T, error)
}

func readSetting[T any](p *parser, n *document.Node, name string, parse func(string) (T, error)) *setting[T] {
	if !p.is(n, document.Scalar, name) {
		return nil
	}
	if n.IsNull() {
		p.errorf(n.Place, "%s has no value", name)
		return nil
	}
	s := &setting[T]{p.text(n), parse}
	s.text.settingName = name
	if fixed, ok := s.text.fixed(); ok && len(s.text.Braces()) == 0 {
		if _, err := parse(strings.TrimSpace(fixed)); err != nil {
			p.errorf(n.Place, "%s: %v", name, err)
		}
	}
	return s
}

// literal returns the value of a setting that is set, valid and not a template.
func (s *setting[T]) literal() (result T, ok bool) {
	if s == nil {
		return result, false
	}
	fixed, ok := s.text.fixed()
	if !ok {
		return result, false
	}
	result, err := s.parse(strings.TrimSpace(fixed))
	return result, err == nil
}

// render returns unset for a nil setting, and zero and false for one that failed or is not known yet.
func (s *setting[T]) render(r *rendering, unset T) (result T, known bool) {
	if s == nil {
		return unset, true
	}
	rendered, ok := r.text(s.text)
	if !ok {
		return result, false
	}
	if rendered.Sensitive {
		r.failf(s.text.position(), "%s", shownInClear(s.text.settingName))
		return result, false
	}
	result, err := s.parse(strings.TrimSpace(rendered.Text()))
	if err != nil {
		r.failf(s.text.position(), "%s: %v", s.text.settingName, err)
	}
	return result, err == nil
}

func shownInClear(setting string) string {
	return setting + " is shown in clear, so it cannot be made from a sensitive value"
}

func oneOf(choices ...string) func(string) (string, error) {
	return func(text string) (string, error) {
		if !slices.Contains(choices, text) {
			return "", fmt.Errorf("%q is not one of %s%s", text, suggest.List(choices), suggest.Hint(text, choices))
		}
		return text, nil
	}
}

func parseBool(text string) (bool, error) {
	switch text {
	case "true", "True", "TRUE":
		return true, nil
	case "false", "False", "FALSE":
		return false, nil
	}
	return false, fmt.Errorf("%q is not true or false", text)
}

// parseVersion accepts empty text, so that an input can leave the version unset.
func parseVersion(text string) (string, error) {
	if _, err := version.NewConstraint(text); err != nil && text != "" {
		return "", fmt.Errorf("%q is neither a version such as 1.9.8 nor a constraint such as \"~> 1.9\"", text)
	}
	return text, nil
}

func parseName(text string) (string, error) {
	switch {
	case text == "":
		return "", errors.New("it is empty")
	case len(text) > maxName || strings.ContainsFunc(text, unicode.IsControl):
		return "", fmt.Errorf("%q is not a name", text)
	}
	return text, nil
}

// variableName checks a name in env-vars, and then asks the caller's check if there is one.
func variableName(check func(string) error) func(string) (string, error) {
	return func(name string) (string, error) {
		if name == "" || strings.ContainsFunc(name, func(r rune) bool { return r == '=' || unicode.IsSpace(r) || unicode.IsControl(r) }) {
			return "", fmt.Errorf("%q is not the name of an environment variable", name)
		}
		if check != nil {
			if err := check(name); err != nil {
				return "", err
			}
		}
		return name, nil
	}
}

// parseNames reads one name or more, so that one input can name several people.
func parseNames(text string) ([]string, error) {
	names, ok := textList(text)
	if !ok || len(names) == 0 {
		return nil, fmt.Errorf("%q is not a name, or a list of names", text)
	}
	for _, name := range names {
		if _, err := parseName(strings.TrimSpace(name)); err != nil {
			return nil, err
		}
	}
	return names, nil
}

func anyText(text string) (string, error) { return text, nil }

func (p *parser) nameLists(n *document.Node, what string) []*setting[[]string] {
	var lists []*setting[[]string]
	for _, item := range p.oneOrMore(n, what) {
		lists = append(lists, readSetting(p, item, what, parseNames))
	}
	return lists
}

func (r *rendering) names(settings []*setting[[]string]) []string {
	var all []string
	for _, s := range settings {
		names, _ := s.render(r, nil)
		all = append(all, names...)
	}
	return all
}
