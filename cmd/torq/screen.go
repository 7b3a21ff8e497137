package main

import (
	"io"
	"os"

	"github.com/charmbracelet/colorprofile"
	"golang.org/x/term"

	"github.com/torq-env/torq/cmd/torq/internal/view"
)

// screen drops the styles that a stream cannot show, and knows its width.
func screen(file *os.File) io.Writer {
	// Any value of NO_COLOR counts, but the libraries that draw text and questions read it as a boolean.
	if os.Getenv("NO_COLOR") != "" {
		_ = os.Setenv("NO_COLOR", "1")
	}
	return view.Screen{Writer: colorprofile.NewWriter(file, os.Environ()), Width: func() int {
		width, _, _ := term.GetSize(int(file.Fd()))
		return width
	}}
}
