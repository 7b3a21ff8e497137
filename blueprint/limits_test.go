package blueprint_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/torq-env/torq/blueprint"
)

// manyTypos has 25,000 inputs, and 8,000 references that each miss one by a letter.
func manyTypos() []byte {
	text := []byte("spec_version: 2\ninputs:\n")
	for i := range 25_000 {
		text = fmt.Appendf(text, "  input%05d:\n", i)
	}
	text = append(text, "grains:\n  a:\n    kind: terraform\n    spec:\n      source: {path: a}\n      inputs:\n"...)
	for i := range 8000 {
		text = fmt.Appendf(text, "        - v%d: << .inputs.inpux%05[1]d >>\n", i)
	}
	return text
}

func TestTheSearchForSuggestionsIsBounded(t *testing.T) {
	_, diagnostics := blueprint.Parse("b.yaml", manyTypos())
	first, late := diagnostics[0].Message, diagnostics[100].Message
	if !strings.Contains(first, `did you mean "input00000"?`) || !strings.Contains(late, `"inpux00100" (known: input00000,`) {
		t.Errorf("got %q and %q", first, late)
	}
}

func BenchmarkManyTypos(b *testing.B) {
	text := manyTypos()
	for b.Loop() {
		blueprint.Parse("b.yaml", text)
	}
}
