package mask

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// maxLine is how much of an unfinished line a writer gathers before it writes some of it.
const maxLine = 64 << 10

var errClosed = errors.New("write to a masked stream: it is closed")

// Writer returns a writer that passes its input on to w as [Set.Hide] would give it, however the
// input is split. Each line goes on whole as soon as it ends, unless its end may be the start of a
// secret of several lines or words. A line over 64 KiB goes on in parts, cut between characters and
// never so as to expose a secret. Close flushes the rest and leaves w open.
//
// The writer is safe for concurrent use, but give each stream its own: a secret with another
// stream's bytes in the middle cannot be recognised.
func (s *Set) Writer(w io.Writer) io.WriteCloser {
	return &writer{set: s, to: w, run: noRun}
}

type writer struct {
	set *Set
	to  io.Writer

	mu      sync.Mutex
	held    []byte // not yet masked
	hasLine bool   // held has a newline
	run     int    // where the last hidden run ends in held
	out     []byte // masked, not yet passed on
	err     error
}

func (w *writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	written := 0
	for part := range slices.Chunk(p, maxLine) {
		if w.err != nil {
			break
		}
		w.held = append(w.held, part...)
		w.hasLine = w.hasLine || bytes.IndexByte(part, '\n') >= 0
		if w.hasLine || len(w.held) > maxLine {
			w.flushDecided()
		}
		written += len(part)
	}
	return written, w.err
}

func (w *writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if errors.Is(w.err, errClosed) {
		return nil
	}
	if w.err == nil {
		w.hide(w.set.matcher(), string(w.held), len(w.held))
		w.flush(len(w.out))
	}
	err := w.err
	w.err = errClosed
	return err
}

// flushDecided writes the lines that no later input can change.
func (w *writer) flushDecided() {
	m, text := w.set.matcher(), string(w.held)
	decided := m.undecided(text)
	cut := strings.LastIndexByte(text[:decided], '\n') + 1
	if len(text)-cut > maxLine {
		// The last character may be incomplete, so it stays.
		cut = min(decided, len(text)-1)
		for back := 1; back < utf8.UTFMax && cut > 0 && !utf8.RuneStart(text[cut]); back++ {
			cut--
		}
	}
	w.hide(m, text, cut)
	// A hidden newline ends no line, so the output may stop short of one.
	end := bytes.LastIndexByte(w.out, '\n') + 1
	if len(w.out)-end > maxLine/2 {
		end = len(w.out)
	}
	w.flush(end)
}

// hide moves text[:cut], the start of held, to out.
func (w *writer) hide(m *matcher, text string, cut int) {
	w.out, w.run = m.appendHidden(w.out, text, cut, w.run)
	w.held = append(w.held[:0], text[cut:]...)
	w.hasLine = bytes.IndexByte(w.held, '\n') >= 0
}

// flush writes the first n bytes of out.
func (w *writer) flush(n int) {
	if n > 0 {
		_, w.err = w.to.Write(w.out[:n])
		w.out = append(w.out[:0], w.out[n:]...)
	}
}
