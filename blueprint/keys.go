package blueprint

import (
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint/internal/document"
	"github.com/torq-env/torq/blueprint/internal/suggest"
)

// section lists the keys of one kind of map in a blueprint.
type section struct {
	name        string   // as messages call it
	keys        []string // read by this version
	unsupported []string // part of the format, and refused by name
}

var (
	topSection = &section{
		name: "a blueprint",
		keys: strings.Fields("spec_version description duration inputs outputs grains metadata instructions labels"),
		unsupported: strings.Fields(`workflow resources env_references environment
			customization layout`),
	}
	durationSection = &section{name: "duration", keys: strings.Fields("default max")}
	inputSection    = &section{
		name: "an input",
		keys: strings.Fields("type default description allowed-values pattern validation-description sensitive"),
		unsupported: strings.Fields(`style display-style parameter-name depends-on source-name overrides searchable
			max-files max-size-MB allowed-formats allowed-credential-providers target-filters resource-selector`),
	}
	outputSection = &section{name: "an output", keys: strings.Fields("value kind quick")}
	grainSection  = &section{
		name:        "a grain",
		keys:        strings.Fields("kind depends-on tf-version tg-version timeout when matrix max-parallel approvals condition spec"),
		unsupported: strings.Fields("on-failure env-labels"),
	}
	specSection = &section{
		name: "spec",
		keys: strings.Fields("source engine agent auto-approve inputs env-vars outputs scripts state mode version tf-version workspace-directories activities files"),
		unsupported: strings.Fields(`modules workspace tfvars-files backend-config provisioner-id target-resource
			command-options connection provisioners host target sources authentication tags
			provider-overrides binary backend auto-retry env_references commands namespace
			target-namespace release command-arguments values-files built-in inventory-file on-destroy region
			template-storage application application-namespace deployment-engine`),
	}
	sourceSection = &section{
		name:        "source",
		keys:        strings.Fields("store path branch tag commit"),
		unsupported: strings.Fields("resource-type"),
	}
	agentSection = &section{
		name: "agent",
		keys: strings.Fields("name"),
		unsupported: strings.Fields(`selectors service-account runner-namespace isolated use-storage storage-size
			kubernetes compute-service cloud-account region image`),
	}
	scriptsSection = &section{
		name: "scripts",
		keys: strings.Fields("pre-tf-init post-tf-plan pre-tf-destroy"),
		unsupported: strings.Fields(`pre-tofu-init post-helm-install post-kubernetes-install pre-ansible-run
			pre-aws-cdk-deploy post-aws-cdk-deploy`),
	}
	hookSection = &section{name: "a hook", keys: strings.Fields("source arguments"), unsupported: strings.Fields("outputs")}

	activitiesSection = &section{name: "activities", keys: strings.Fields("deploy destroy")}
	activitySection   = &section{name: "an activity", keys: strings.Fields("commands continue-on-error")}
	commandSection    = &section{name: "a command", keys: strings.Fields("command name outputs")}
	fileSection       = &section{name: "a file", keys: strings.Fields("path source name branch tag commit")}
	directorySection  = &section{name: "a workspace directory", keys: strings.Fields("source")}
	checkoutSection   = &section{
		name: "a workspace directory's source", keys: strings.Fields("name store path branch tag commit"),
	}
	metadataSection     = &section{name: "metadata", keys: strings.Fields("display-name icon self-service blueprint-labels")}
	iconSection         = &section{name: "icon", keys: strings.Fields("path store")}
	labelSection        = &section{name: "a label", keys: strings.Fields("key value")}
	instructionsSection = &section{name: "instructions", keys: strings.Fields("text source")}
	approvalSection     = &section{name: "an approval", keys: strings.Fields("name message channels type")}
	channelSection      = &section{name: "a channel", keys: strings.Fields("type users groups")}
)

// misplacements say where a key goes when it was indented one level wrong.
var misplacements = []struct {
	found, home *section
	advice      string
}{
	{grainSection, specSection, "under spec"},
	{specSection, grainSection, "beside kind, outside spec"},
	{specSection, sourceSection, "under source"},
	{specSection, scriptsSection, "under scripts"},
	{sourceSection, specSection, "directly under spec"},
	{agentSection, specSection, "directly under spec"},
	{hookSection, sourceSection, "under source"},
	{sourceSection, hookSection, "beside source"},
}

func (s *section) all() []string { return slices.Concat(s.keys, s.unsupported) }

// fields holds a section's values by key. A key that was misspelt or misplaced is there with a nil
// value, so that it is not reported again as missing.
type fields map[string]*document.Node

func (p *parser) fields(n *document.Node, s *section) fields {
	found := fields{}
	if n != nil && n.Kind != document.Map && !n.IsNull() {
		p.errorf(n.Place, "%s must be a map with keys such as %s, not %s", s.name, s.keys[0], n.Kind)
		for _, key := range s.keys {
			found[key] = nil
		}
		return found
	}
	for _, pair := range p.pairs(n, s.name) {
		name := pair.Key.Text
		switch {
		case slices.Contains(s.keys, name):
			found[name] = pair.Value
		case slices.Contains(s.unsupported, name):
			p.errorf(pair.Key.Place, "%s the key %q in %s", notSupported, name, s.name)
		case !p.full():
			if meant := p.unknownKey(pair.Key, s); found[meant] == nil {
				found[meant] = nil
			}
		}
	}
	return found
}

// unknownKey reports a key, and returns the one that was probably meant.
func (p *parser) unknownKey(key *document.Node, s *section) string {
	for _, m := range misplacements {
		if m.found == s && slices.Contains(m.home.all(), key.Text) {
			p.errorf(key.Place, "the key %q belongs %s", key.Text, m.advice)
			return key.Text
		}
	}
	meant, near := suggest.Nearest(key.Text, s.all())
	if near {
		p.errorf(key.Place, "unknown key %q in %s; did you mean %q?", key.Text, s.name, meant)
	} else {
		p.errorf(key.Place, "unknown key %q in %s (%s)", key.Text, s.name, suggest.Existing(s.keys))
	}
	return meant
}

func (f fields) mentions(key string) bool {
	_, ok := f[key]
	return ok
}

// require returns a value, or reports at owner that it is missing.
func (p *parser) require(f fields, key string, owner *document.Node, what string) *document.Node {
	if !f.mentions(key) {
		p.errorf(owner.Place, "%s needs the key %q", what, key)
	}
	return f[key]
}
