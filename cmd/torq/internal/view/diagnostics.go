package view

import (
	"fmt"
	"io"
	"strings"

	"github.com/torq-env/torq/blueprint"
)

// Diagnostics writes what was found in a blueprint, and whether it is valid.
func Diagnostics(w io.Writer, file string, found blueprint.Diagnostics) {
	mistakes := 0
	for _, d := range found {
		style := yellow
		if d.Severity == blueprint.SeverityError {
			style = red
			mistakes++
		}
		message, excerpt, _ := strings.Cut(Plain(d.String()), "\n")
		fmt.Fprintln(w, style.Render(message))
		if excerpt != "" {
			fmt.Fprintln(w, excerpt)
		}
	}
	if mistakes == 0 {
		fmt.Fprintf(w, "%s is %s\n", Plain(file), green.Render("valid"))
	} else {
		fmt.Fprintf(w, "%s has %s\n", Plain(file), red.Render(Count(mistakes, "error")))
	}
}
