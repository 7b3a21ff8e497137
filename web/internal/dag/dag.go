// Package dag draws grains and their dependencies as SVG, from left to right.
//
// Grains with the same neighbours are stacked in one box, which is what keeps a matrix small, and edges that
// others imply are left out. Each box goes in the layer after its last dependency. An edge that skips layers
// gets a lane in each, so that it passes behind no box. Layers are then sorted by their neighbours' mean
// position, back and forth, and the order with the fewest crossings is kept.
package dag

import (
	"bytes"
	"context"
	"fmt"
	"html"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/torq-env/torq/web/internal/ui"
)

// Graph is a picture, and a templ component. A page that has one needs dag.css.
type Graph struct {
	// Label names it for a screen reader.
	Label string
	Nodes []Node
}

// Node is a grain. All but Name may be empty.
type Node struct {
	Name string
	// Detail is a few words under the name, such as the kind.
	Detail string
	// Status is a grain's status.
	Status string
	// Href is an address on this site.
	Href string
	// Current marks the one that the page is about.
	Current bool
	// DependsOn has names. Those of no node, and those that would close a cycle, are not drawn.
	DependsOn []string
}

// Names are set in a monospace font, since the server cannot measure any other.
const (
	letterWidth          = 8
	minLetters           = 15
	maxLetters           = 28
	textInset, iconWidth = 12, 24
	// maxSpoken limits how many dependencies a node's title lists.
	maxSpoken = 5
)

// Render writes the picture, in a frame that scrolls where it is too big.
func (g Graph) Render(_ context.Context, w io.Writer) error {
	l := layOut(g.Nodes)
	var svg bytes.Buffer
	fmt.Fprintf(&svg, `<div class="dag" role="group" tabindex="0" aria-label="%s"><svg width="%d" height="%d" viewBox="0 0 %[2]d %[3]d">`,
		html.EscapeString(g.Label), l.width, l.height)
	boxes := slices.Concat(l.layers...)
	for _, b := range boxes {
		b.drawEdges(&svg)
	}
	for _, b := range boxes {
		b.draw(&svg)
	}
	svg.WriteString(`</svg></div>`)
	_, err := svg.WriteTo(w)
	return err
}

// drawEdges draws those that arrive at the box. They bend only between layers.
func (b *box) drawEdges(svg *bytes.Buffer) {
	if len(b.left) == 0 {
		return
	}
	svg.WriteString(`<path class="dag-edge" d="`)
	for _, from := range b.left {
		bend := b.gapEnd - layerGap
		fmt.Fprintf(svg, "M%d %dH%dC%d %[2]d %[4]d %[5]d %d %[5]dH%[7]d", from.x+from.width, from.middle(), bend, bend+layerGap/2,
			b.middle(), b.gapEnd-6, b.x)
	}
	if len(b.nodes) > 0 {
		svg.WriteString("m-5-4l5 4l-5 4")
	}
	svg.WriteString(`"/>`)
}

func (b *box) draw(svg *bytes.Buffer) {
	switch len(b.nodes) {
	case 0:
	case 1:
		b.nodes[0].draw(svg, b.x, b.y, b.width)
	default:
		fmt.Fprintf(svg, `<rect class="dag-stack" x="%d" y="%d" width="%d" height="%d" rx="12"/>`, b.x, b.y, b.width, b.height)
		columns, rows := b.grid()
		pitch := (b.width - stackPadding) / columns
		for i, node := range b.nodes {
			node.draw(svg, b.x+stackPadding+i/rows*pitch, b.y+stackPadding+i%rows*(nodeHeight+stackPadding), pitch-stackPadding)
		}
	}
}

func (n Node) draw(svg *bytes.Buffer, x, y, width int) {
	element, attributes := "g", ` role="img"`
	if n.Href != "" {
		element, attributes = "a", ` href="`+html.EscapeString(n.Href)+`"`
	}
	if n.Current {
		attributes += ` aria-current="true"`
	}
	look := ui.LookOf(n.Status)
	fmt.Fprintf(svg, `<%s class="dag-node %s" data-status="%s"%s transform="translate(%d %d)"><title>%s</title><rect width="%d" height="%d" rx="8"/>`,
		element, look.Tone, html.EscapeString(n.Status), attributes, x, y, html.EscapeString(n.title()), width, nodeHeight)
	if n.Status != "" {
		fmt.Fprintf(svg, `<g transform="translate(%d 16)"><path class="dag-icon %s" d="%s"/></g>`, textInset, look.Icon, ui.IconPath(look.Icon))
	}
	baseline, letters := 21, (width-n.indent()-textInset)/letterWidth
	if n.caption() == "" {
		baseline = 29
	}
	// The caption's letters are narrower.
	fmt.Fprintf(svg, `<text class="dag-name" x="%d" y="%d">%s</text><text class="dag-detail" x="%[1]d" y="37">%[4]s</text></%s>`,
		n.indent(), baseline, html.EscapeString(shorten(n.Name, letters)), html.EscapeString(ansi.Truncate(n.caption(), letters*5/4, "…")), element)
}

func (n Node) indent() int {
	if n.Status == "" {
		return textInset
	}
	return textInset + iconWidth
}

// width leaves the status out, so that nothing moves when that changes.
func (n Node) width() int {
	return n.indent() + min(max(ansi.StringWidth(n.Name), minLetters), maxLetters)*letterWidth + textInset
}

func (n Node) caption() string {
	status := ui.LookOf(n.Status).Word
	if status == "" || n.Detail == "" {
		return status + n.Detail
	}
	return status + " · " + n.Detail
}

// title is all that the node and its edges say, for a tooltip and a screen reader.
func (n Node) title() string {
	title := strings.TrimSuffix(n.Name+": "+n.caption(), ": ")
	if len(n.DependsOn) > 0 {
		title += "; after " + strings.Join(n.DependsOn[:min(len(n.DependsOn), maxSpoken)], ", ")
	}
	if more := len(n.DependsOn) - maxSpoken; more > 0 {
		title += fmt.Sprintf(" and %d more", more)
	}
	return title
}

// shorten cuts from the middle, since the grains of a matrix differ at the end.
func shorten(name string, letters int) string {
	width := ansi.StringWidth(name)
	if width <= letters {
		return name
	}
	head := (letters - 1) / 2
	return ansi.Truncate(name, head, "") + "…" + ansi.TruncateLeft(name, width-(letters-1-head), "")
}
