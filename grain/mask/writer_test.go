package mask_test

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

// writes records each write apart.
type writes []string

func (w *writes) Write(p []byte) (int, error) {
	*w = append(*w, string(p))
	return len(p), nil
}

func writeInParts(w io.Writer, text string, size int) {
	for part := range slices.Chunk([]byte(text), size) {
		_, _ = w.Write(part)
	}
}

func TestWriterPassesWholeLinesAtOnce(t *testing.T) {
	var got writes
	w := setOf("hunter2", "\nab\ncd\n").Writer(&got)
	expect := func(want ...string) {
		t.Helper()
		if !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
		got = nil
	}
	writeInParts(w, "is hunter2 ok\nhunt", 1)
	expect("is *** ok\n")
	writeInParts(w, "ing ab\n", 1)
	expect() // the next line may complete a secret
	writeInParts(w, "x", 1)
	expect("hunting ab\n")
	writeInParts(w, " ab\ncd hunte", 1)
	if err := errors.Join(w.Close(), w.Close()); err != nil {
		t.Fatal(err)
	}
	expect("x *** hunte")
	if _, err := w.Write([]byte("r2\n")); err == nil {
		t.Error("a write after Close succeeded")
	}
}

func TestWriterAgreesWithHide(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secrets := rapid.SliceOfN(rapid.StringMatching(`[ab\n]{4,7}|[ab\né]{300,400}`), 1, 5).Draw(t, "secrets")
		word := rapid.OneOf(rapid.SampledFrom(secrets), rapid.StringMatching(`[ab\n]{1,9}`), rapid.StringMatching(`([ab\n\r]|\x1b\[1m){1,9}`))
		text := strings.Join(rapid.SliceOf(word).Draw(t, "words"), "")
		s := setOf(secrets...)
		var got strings.Builder
		w := s.Writer(&got)
		writeInParts(w, text, rapid.IntRange(1, 20).Draw(t, "size"))
		if err := w.Close(); err != nil || got.String() != s.Hide(text) {
			t.Fatalf("got %q, %v; want %q", got.String(), err, s.Hide(text))
		}
	})
}

func TestWriterOnAHugeLine(t *testing.T) {
	const unit, times = "日本語🙂s3cr3t-värde.", 5 << 20 / 27
	line, want := strings.Repeat(unit, times), strings.Repeat("日本語🙂***.", times)
	for _, size := range []int{13, len(line)} {
		var got writes
		w := setOf("s3cr3t-värde").Writer(&got)
		writeInParts(w, line, size)
		if held := len(want) - len(strings.Join(got, "")); held > 128<<10 {
			t.Errorf("writes of %d: %d bytes are held back", size, held)
		}
		if err := w.Close(); err != nil || strings.Join(got, "") != want {
			t.Errorf("writes of %d: wrong output, error %v", size, err)
		}
		for _, part := range got {
			if !utf8.ValidString(part) || len(part) > 128<<10 {
				t.Fatalf("writes of %d: a part of %d bytes is too long or cuts a character", size, len(part))
			}
		}
	}
}

func TestWriterDoesNotHoldEndlessControlCharacters(t *testing.T) {
	var got strings.Builder
	text := "hun" + strings.Repeat("\x00", 1<<20)
	writeInParts(setOf("hunter2").Writer(&got), text, 32<<10)
	if held := len(text) - got.Len(); held > 128<<10 {
		t.Errorf("%d bytes are held back", held)
	}
}

func TestSecretsAddedWhileWritersAreLive(t *testing.T) {
	s := setOf()
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			var got strings.Builder
			w, secret := s.Writer(&got), fmt.Sprintf("secret-%d", i)
			writeInParts(w, "first\nis "+secret, 1)
			s.Add(secret)
			writeInParts(w, "\n", 1)
			if got.String() != "first\nis ***\n" {
				t.Errorf("got %q", got.String())
			}
		})
	}
	wg.Wait()
}

func TestWriterReportsAFailedWrite(t *testing.T) {
	r, pipe := io.Pipe()
	full := errors.New("disk full")
	r.CloseWithError(full)
	w := setOf().Writer(pipe)
	if _, err := w.Write([]byte("line\n")); !errors.Is(err, full) {
		t.Errorf("Write: %v", err)
	}
	if err := w.Close(); !errors.Is(err, full) {
		t.Errorf("Close: %v", err)
	}
}
