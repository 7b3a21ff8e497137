package providers

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain/tool"
)

// Wanted has the constraints on each provider's version, by its host/namespace/name.
type Wanted map[string][]string

// Sources lists the providers in order.
func (w Wanted) Sources() []string { return slices.Sorted(maps.Keys(w)) }

// inState finds the provider in the address of one of its configurations.
var inState = regexp.MustCompile(`provider\["([^"]+)"\]`)

// Needs guesses what an init will install, from what the modules declare, the providers of the state, and the lock file.
func Needs(engine tool.Name, declared map[string][]string, ofState []string, lock []byte) Wanted {
	registry := "registry.terraform.io"
	if engine == tool.OpenTofu {
		registry = "registry.opentofu.org"
	}
	wanted := Wanted{}
	add := func(source string, constraints []string) {
		parts := strings.Split(strings.ToLower(source), "/")
		source = strings.Join(append([]string{registry, "hashicorp"}[:max(3-len(parts), 0)], parts...), "/")
		if !strings.HasPrefix(source, "terraform.io/builtin/") {
			wanted[source] = append(wanted[source], constraints...)
		}
	}
	for source, constraints := range declared {
		add(source, constraints)
	}
	for _, address := range ofState {
		if match := inState.FindStringSubmatch(address); match != nil {
			add(match[1], nil)
		}
	}
	for source := range wanted {
		slices.Sort(wanted[source])
	}
	for source, entry := range readLock(lock) {
		if _, needed := wanted[source]; needed {
			wanted[source] = []string{entry.Version}
		}
	}
	return wanted
}
