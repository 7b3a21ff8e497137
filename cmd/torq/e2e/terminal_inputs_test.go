package e2e

import (
	"os"
	"path/filepath"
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
	if err := os.WriteFile(filepath.Join(term.work, "blueprints", "styled.yaml"), []byte(styledBlueprint), 0o644); err != nil {
		t.Fatal(err)
	}
	start := func(given ...string) {
		args := []string{"env", "start", "blueprints/styled.yaml"}
		for _, pair := range given {
			args = append(args, "-i", pair)
		}
		term.start(args...)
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
