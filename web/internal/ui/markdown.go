package ui

import (
	"context"
	"io"
	"net/url"

	"github.com/a-h/templ"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// markdown leaves out raw HTML, and aligns cells without a style attribute.
var markdown = goldmark.New(goldmark.WithExtensions(
	extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)), extension.Strikethrough, extension.Linkify))

// Markdown renders what a blueprint's author wrote, below a second-level heading. Raw HTML is left out, only http
// and https become links, and an image becomes a link to it.
func Markdown(source string) templ.Component {
	written := []byte(source)
	render := templ.ComponentFunc(func(_ context.Context, w io.Writer) error {
		document := markdown.Parser().Parse(text.NewReader(written))
		sanitize(document, written)
		return markdown.Renderer().Render(w, written, document)
	})
	return templ.Join(templ.Raw(`<div class="prose">`), render, templ.Raw(`</div>`))
}

// IsWebAddress reports whether a text may become a link.
func IsWebAddress(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https") && parsed.Host != ""
}

func sanitize(parent ast.Node, source []byte) {
	for child := parent.FirstChild(); child != nil; {
		next := child.NextSibling()
		sanitize(child, source)
		switch node := child.(type) {
		case *ast.Heading:
			node.Level = min(node.Level+2, 6)
		case *ast.AutoLink:
			if !IsWebAddress(string(node.URL(source))) {
				parent.ReplaceChild(parent, node, ast.NewString(node.Label(source)))
			}
		case *ast.Link:
			relink(node, node.Destination)
		case *ast.Image:
			relink(node, node.Destination)
		}
		child = next
	}
}

// relink replaces a node by a link with the same words, or by those words alone.
func relink(node ast.Node, destination []byte) {
	parent := node.Parent()
	if IsWebAddress(string(util.URLEscape(destination, true))) && !withinLink(node) {
		link := ast.NewLink()
		link.Destination = destination
		if !node.HasChildren() {
			link.AppendChild(link, ast.NewString(destination))
		}
		for node.HasChildren() {
			link.AppendChild(link, node.FirstChild())
		}
		parent.InsertBefore(parent, node, link)
	}
	for node.HasChildren() {
		parent.InsertBefore(parent, node, node.FirstChild())
	}
	parent.RemoveChild(parent, node)
}

// withinLink is true of a badge: an image that is a link's words.
func withinLink(node ast.Node) bool {
	parent := node.Parent()
	return parent != nil && (parent.Kind() == ast.KindLink || withinLink(parent))
}
