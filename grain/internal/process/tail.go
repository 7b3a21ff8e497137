package process

import (
	"bytes"
	"sync"
)

const tailSize = 32 << 10

// Tail keeps the last whole lines written to it, to explain a failure.
type Tail struct {
	mu   sync.Mutex
	text []byte
	cut  bool
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	if len(t.text) > 2*tailSize {
		t.text, t.cut = bytes.Clone(t.text[len(t.text)-tailSize:]), true
	}
	return len(p), nil
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.cut {
		return string(t.text)
	}
	// The first line may begin with the end of a secret, which masking would not know.
	_, whole, _ := bytes.Cut(t.text, []byte("\n"))
	return string(whole)
}
