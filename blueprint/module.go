package blueprint

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/torq-env/torq/blueprint/internal/document"
)

// SettingsFile is an item of tfvars-files or backend-config. It has a Source, or else Content,
// which is a JSON string.
type SettingsFile struct {
	Source  Source
	Content Value
}

// moduleSpec holds the settings that steer Terraform itself.
type moduleSpec struct {
	workspace, provisionerID *setting[string]
	varFiles, backendConfig  []settingsFile
	backend                  *backend
	targets                  []*setting[[]string]
	options                  []commandOption
}

type settingsFile struct {
	source  *source
	content *value
}

func (p *parser) module(f fields) moduleSpec {
	m := moduleSpec{
		workspace:     readSetting(p, given(f["workspace"]), "workspace", parseStateName),
		provisionerID: readSetting(p, given(f["provisioner-id"]), "provisioner-id", parseStateName),
		varFiles:      p.settingsFiles(f["tfvars-files"], "tfvars-files"),
		backendConfig: p.settingsFiles(f["backend-config"], "backend-config"),
		backend:       p.backend(f["backend"]),
		options:       p.commandOptions(f["command-options"]),
	}
	for _, item := range p.oneOrMore(f["target-resource"], "target-resource") {
		m.targets = append(m.targets, readSetting(p, item, "target-resource", parseTargets))
	}
	if state := f["state"]; m.backend != nil && state != nil && state.Text == "managed" {
		p.errorf(state.Place, "state: managed keeps the state in torq, and backend puts it elsewhere; keep one of them")
	}
	return m
}

func (p *parser) settingsFiles(n *document.Node, what string) []settingsFile {
	var files []settingsFile
	for _, item := range p.mapOrList(n, what) {
		f := p.fields(item, settingsFileSection)
		switch source, content := given(f["source"]), given(f["content"]); {
		case source != nil && content != nil, source == nil && content == nil && (item.Kind == document.Map || item.IsNull()):
			p.errorf(item.Place, "an item of %s takes either source or content", what)
		case source != nil:
			files = append(files, settingsFile{source: p.source(source)})
		case content != nil && content.Kind == document.List:
			p.errorf(content.Place, "content must be text or a map, not a list")
		case content != nil:
			files = append(files, settingsFile{content: p.value(content)})
		}
	}
	return files
}

var stateName = regexp.MustCompile(`^(?:\w[\w.-]{0,89})?$`)

// parseStateName accepts empty text, so that an input can leave it unset.
func parseStateName(text string) (string, error) {
	if !stateName.MatchString(text) {
		return "", fmt.Errorf("%q is not a name of up to 90 letters, digits, dots, hyphens and underscores, with no dot or hyphen first", text)
	}
	return text, nil
}

// parseTargets takes one address, or a JSON list of them. A key in an address may hold a comma.
func parseTargets(text string) ([]string, error) {
	targets := []string{text}
	if strings.HasPrefix(text, "[") && json.Unmarshal([]byte(text), &targets) != nil {
		return nil, errors.New("a list must hold addresses, as text")
	}
	for _, target := range targets {
		if strings.HasPrefix(target, "-") || strings.ContainsFunc(target, unicode.IsControl) {
			return nil, fmt.Errorf("%q is not an address such as module.web or aws_instance.db[0]", target)
		}
	}
	return slices.DeleteFunc(targets, func(target string) bool { return target == "" }), nil
}

func (r *rendering) module(m moduleSpec, spec *Spec) {
	spec.Workspace, _ = m.workspace.render(r, "")
	spec.ProvisionerID, _ = m.provisionerID.render(r, "")
	spec.VarFiles, spec.BackendConfig = r.settingsFiles(m.varFiles), r.settingsFiles(m.backendConfig)
	spec.Backend, spec.Targets, spec.Options = r.backend(m.backend), r.names(m.targets), r.commandOptions(m.options)
}

// settingsFiles leaves out those that are not known yet.
func (r *rendering) settingsFiles(files []settingsFile) []SettingsFile {
	var rendered []SettingsFile
	for _, file := range files {
		if file.content == nil {
			if source, known := r.source(file.source); known {
				rendered = append(rendered, SettingsFile{Source: source})
			}
		} else if content, known := r.value(file.content); known {
			rendered = append(rendered, SettingsFile{Content: asText(content)})
		}
	}
	return rendered
}
