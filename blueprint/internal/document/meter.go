package document

import (
	"errors"
	"io"

	"gopkg.in/yaml.v3"
)

const (
	// A node takes at most five tokens: one that introduces it, an anchor, a tag, a start and an end.
	maxTokens     = 5 * maxNodes
	maxComments   = 200_000
	maxDirectives = 1000
)

// meter stops yaml.v3 part of the way through a file that is plainly past the limits. Left alone, it
// builds the whole tree first, at some 200 bytes a node. It reads in small pieces, and before each
// the meter looks at the decoder's own counts, as [mark] does.
type meter struct {
	text     io.Reader
	decoder  *yaml.Decoder
	exceeded string
}

func (m *meter) Read(p []byte) (int, error) {
	count := func(name string) int { return intField(m.decoder, "parser", "parser", name) }
	switch {
	case count("flow_level") > maxDepth, count("indents") > maxDepth:
		m.exceeded = tooDeep
	case count("tokens_parsed") > maxTokens:
		m.exceeded = tooManyNodes
	case count("comments") > maxComments:
		m.exceeded = "the YAML is past the limit of 200,000 comments"
	case count("tag_directives") > maxDirectives:
		m.exceeded = "the YAML is past the limit of 1,000 %TAG directives"
	default:
		return m.text.Read(p)
	}
	return 0, errors.New(m.exceeded)
}
