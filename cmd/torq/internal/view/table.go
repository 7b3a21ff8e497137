package view

import (
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Screen is a writer that knows how wide its terminal is. Any other writer has unlimited width.
type Screen struct {
	io.Writer
	// Width is 0 where there is no terminal.
	Width func() int
}

func widthOf(w io.Writer) int {
	if screen, ok := w.(Screen); ok {
		if width := screen.Width(); width > 0 {
			return width
		}
	}
	return math.MaxInt
}

const (
	gap = 2
	// minWrapWidth is the narrowest column that prose is wrapped into.
	minWrapWidth = 20
)

// Header is a table's first row.
func Header(names ...string) []string {
	for i, name := range names {
		if name != "" {
			names[i] = faint.Render(name)
		}
	}
	return names
}

func isHeader(row []string) bool { return row[0] != "" && row[0] == faint.Render(ansi.Strip(row[0])) }

// Table writes rows in columns. Further lines of a row's last cell are indented under its first.
//
// Nothing is cut on a narrow terminal. Under a header, a last column with no name is prose, and is
// wrapped; if the named ones do not fit, each row becomes a block. With no header, the last cell is a
// value that may be copied, so it stays whole.
func Table(w io.Writer, indent string, rows [][]string) {
	if len(rows) < 2 || !isHeader(rows[0]) {
		writeColumns(w, indent, rows, false)
		return
	}
	header := rows[0]
	prose := ansi.StringWidth(header[len(header)-1]) == 0
	named := columnWidths(rows, 0)
	if prose {
		named = named[:len(header)-1]
	}
	need := len(indent) - gap
	for _, width := range named {
		need += width + gap
	}
	if need <= widthOf(w) {
		writeColumns(w, indent, rows, prose)
		return
	}
	for i, row := range rows[1:] {
		if i > 0 {
			fmt.Fprintln(w)
		}
		var block [][]string
		for j, cell := range row[:min(len(row), len(header))] {
			if ansi.StringWidth(cell) > 0 {
				block = append(block, []string{header[j], cell})
			}
		}
		writeColumns(w, indent, block, true)
	}
}

// columnWidths measures each row's cells, except the last skip.
func columnWidths(rows [][]string, skip int) (widths []int) {
	for _, row := range rows {
		for i, cell := range row[:len(row)-skip] {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], widest(cell))
		}
	}
	return widths
}

func widest(text string) (width int) {
	for line := range strings.SplitSeq(text, "\n") {
		width = max(width, ansi.StringWidth(line))
	}
	return width
}

// writeColumns moves a last cell that has no room beside the others to the line below.
func writeColumns(w io.Writer, indent string, rows [][]string, wraps bool) {
	widths, screenWidth := columnWidths(rows, 1), widthOf(w)
	for _, row := range rows {
		line, last := indent, row[len(row)-1]
		for i, cell := range row[:len(row)-1] {
			line += cell + strings.Repeat(" ", widths[i]-widest(cell)+gap)
		}
		if room := screenWidth - ansi.StringWidth(line); widest(last) > max(room, 0) && (!wraps || room < minWrapWidth) {
			if above := strings.TrimRight(line, " "); above != "" {
				fmt.Fprintln(w, above)
			}
			line = indent + strings.Repeat(" ", gap)
		}
		margin := ansi.StringWidth(line)
		if wraps {
			last = wrap(last, screenWidth-margin)
		}
		fmt.Fprintln(w, strings.TrimRight(line+strings.ReplaceAll(last, "\n", "\n"+strings.Repeat(" ", margin)), " "))
	}
}

// wrap breaks lines only at spaces, so that a name or a flag stays whole.
func wrap(text string, width int) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Fold(strings.Split(line, " "), width)
	}
	return strings.Join(lines, "\n")
}

// Fold joins words with spaces, and starts a new line where the next would not fit.
func Fold(words []string, width int) string {
	var lines []string
	for _, word := range words {
		if last := len(lines) - 1; last >= 0 && ansi.StringWidth(lines[last])+1+ansi.StringWidth(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return strings.Join(lines, "\n")
}
