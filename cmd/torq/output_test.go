package main

import (
	"regexp"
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
