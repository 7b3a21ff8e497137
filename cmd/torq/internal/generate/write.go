package generate

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"gopkg.in/yaml.v3"
)

var (
	plainName = regexp.MustCompile(`^[A-Za-z_]\w*(?:-\w+)*$`)
	notInName = regexp.MustCompile(`\W+`)
)

// selector returns the template syntax that selects a member: .name, or .["name"].
func selector(name string) string {
	if plainName.MatchString(name) {
		return "." + name
	}
	return `.["` + name + `"]`
}

func (s subject) write() string {
	path := s.tree.Name(s.dir)
	inputs, passed := mapping(), list()
	for _, name := range s.VariableNames {
		if s.SetBy[name] == "" && !s.MaySetMore {
			in := newInput(s.Variables[name])
			add(inputs, name, in.node())
			passed.Content = append(passed.Content, in.assignment())
		}
	}
	outputs, listed := mapping(), list()
	for _, name := range s.OutputNames {
		add(outputs, name, entry("value", text("<< .grains"+selector(s.name())+".outputs"+selector(name)+" >>")))
		outputs.Content[len(outputs.Content)-2].HeadComment = comment(s.OutputDescriptions[name])
		listed.Content = append(listed.Content, text(name))
	}
	if len(listed.Content) <= shortList {
		flow(listed)
	}

	spec := entry("source", flow(entry("path", text(path))))
	if engine := s.kind.EngineKey(s.Module); engine != "" {
		add(spec, "engine", text(engine))
	}
	addIfAny(spec, "inputs", passed)
	addIfAny(spec, "outputs", listed)
	only := entry("kind", text(s.kind.Name()))
	add(only, "spec", spec)
	grains := entry(s.name(), only)
	grains.Content[0].HeadComment = comment(s.leftOut())

	sections := [][]byte{fmt.Appendf(nil, "spec_version: 2\ndescription: The %s %s\n", s.kind.SourceNoun(), s.name())}
	for _, section := range []*yaml.Node{entry("inputs", inputs), entry("outputs", outputs), entry("grains", grains)} {
		if len(section.Content[1].Content) > 0 {
			sections = append(sections, encode(section))
		}
	}
	return string(bytes.Join(sections, []byte("\n")))
}

// leftOut tells the blueprint's reader which variables have no input, and why.
func (s subject) leftOut() string {
	if s.Dir == "" {
		return "The variables and outputs of this unit's module are not listed: Terragrunt fetches it at launch."
	}
	setters := map[string][]string{}
	for _, name := range s.VariableNames {
		if file := s.SetBy[name]; file != "" {
			reason := "Set by " + file
			setters[reason] = append(setters[reason], name)
		} else if s.MaySetMore {
			setters["The unit may set"] = append(setters["The unit may set"], name)
		}
	}
	var lines []string
	for _, reason := range slices.Sorted(maps.Keys(setters)) {
		lines = append(lines, ansi.Wordwrap(fmt.Sprintf("%s: %s", reason, strings.Join(setters[reason], ", ")), 100, ""))
	}
	if len(lines) > 0 {
		lines = append(lines, "An input of this grain would override them.")
	}
	return strings.Join(lines, "\n")
}
