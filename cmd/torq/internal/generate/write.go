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

// step is how a template goes on to a name.
func step(name string) string {
	if plainName.MatchString(name) {
		return "." + name
	}
	return `.["` + name + `"]`
}

func (s subject) write() string {
	path := s.tree.Name(s.dir)
	inputs, passed := mapping(), list()
	for _, v := range s.Variables {
		if s.Given[v.Name] == "" && !s.MayGiveMore {
			in := newInput(v)
			add(inputs, v.Name, in.node())
			passed.Content = append(passed.Content, in.passing())
		}
	}
	outputs, listed := mapping(), list()
	for _, output := range s.Outputs {
		add(outputs, output.Name, entry("value", text("<< .grains"+step(s.name())+".outputs"+step(output.Name)+" >>")))
		outputs.Content[len(outputs.Content)-2].HeadComment = comment(output.Description)
		listed.Content = append(listed.Content, text(output.Name))
	}
	if len(listed.Content) <= shortList {
		flow(listed)
	}

	spec := entry("source", flow(entry("path", text(path))))
	if s.kind == "terragrunt" && s.Tofu {
		add(spec, "engine", text("opentofu"))
	}
	addIfAny(spec, "inputs", passed)
	addIfAny(spec, "outputs", listed)
	grain := entry("kind", text(s.kind))
	add(grain, "spec", spec)
	grains := entry(s.name(), grain)
	grains.Content[0].HeadComment = comment(s.leftOut())

	what := map[string]string{"terraform": "Terraform module", "opentofu": "OpenTofu module", "terragrunt": "Terragrunt unit"}[s.kind]
	sections := [][]byte{fmt.Appendf(nil, "spec_version: 2\ndescription: The %s %s\n", what, s.name())}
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
	for _, v := range s.Variables {
		if file := s.Given[v.Name]; file != "" {
			reason := "Set by " + s.tree.Name(file)
			setters[reason] = append(setters[reason], v.Name)
		} else if s.MayGiveMore {
			setters["The unit may set"] = append(setters["The unit may set"], v.Name)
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
