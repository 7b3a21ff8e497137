package e2e

import (
	"encoding/json"
	"errors"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

const styledBlueprint = `spec_version: 2
inputs:
  zones: {style: multi-select, allowed-values: [north, south, west]}
  size: {style: radio, allowed-values: [small, large]}
  lease: {style: duration}
  owner: {default: '', pattern: '^(?!root)[a-z]+$', validation-description: Anybody but root}
grains:
  show:
    kind: shell
    spec:
      activities: {deploy: {commands: [exit 0]}}
outputs:
  all: {value: '<< join "+" .inputs.zones >>/<< .inputs.size >>/<< .inputs.lease >>/<< .inputs.owner >>'}
`

func TestTerminalAsksInEveryStyle(t *testing.T) {
	term := newTerminal(t)
	term.addBlueprint("styled.yaml", styledBlueprint)
	start := func(first, second, third string) {
		term.start("env", "start", "blueprints/styled.yaml", "-i", first, "-i", second, "-i", third)
	}
	start("size=small", "lease=1h", "owner=me")
	term.expect("west", "xjjx\r")
	term.expect("north+west/small/PT1H/me", "")
	term.exits(0)

	start("zones=south", "size=large", "owner=me")
	term.expect("duration, such as", "90m\r")
	term.expect("south/large/PT1H30M/me", "")
	term.exits(0)

	start("zones=", "size=large", "lease=1h")
	term.expect("enter submit", "root\r")
	term.expect("Anybody but root", "\x15you\r")
	term.expect("/large/PT1H/you", "")
	term.exits(0)
}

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
	term.run("param", "set", "odd", value)
	term.start("param", "list", "-o", "json")
	term.expect("]", "")
	term.exits(0)
	shown, piped := term.raw(), term.run("param", "list", "-o", "json")
	if !strings.Contains(shown, `a\u009b31mb\u007fc\u202ed\u2066e\u001bé`) || !strings.Contains(piped, "\u202e") {
		t.Errorf("the terminal got %q, and a pipe %q", shown, piped)
	}
	var fromTerminal, fromPipe []map[string]any
	if err := errors.Join(json.Unmarshal([]byte(shown), &fromTerminal), json.Unmarshal([]byte(piped), &fromPipe)); err != nil || !reflect.DeepEqual(fromTerminal, fromPipe) {
		t.Errorf("%v is not %v: %v", fromTerminal, fromPipe, err)
	}
}
