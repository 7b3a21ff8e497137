package catalog

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/web/internal/site"
	"github.com/torq-env/torq/web/internal/ui"
)

const plainIcon = "blueprint.svg"

// icon serves only pictures, so that a blueprint cannot show a viewer any other file of its repository.
func icon(r *site.Request) error {
	picture, err := r.Engine.Catalog.BlueprintIcon(r.Context(), r.Caller, refOf(r))
	if err != nil && !errors.Is(err, fault.ErrNotFound) {
		return err
	}
	kind := pictureType(picture)
	if kind == "" {
		return r.Redirect(ui.Static(plainIcon))
	}
	header := r.Writer.Header()
	header.Set("Content-Type", kind)
	// An SVG that is opened by itself is a document. It gets no scripts, and not this site's origin.
	header.Set("Content-Security-Policy", "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'")
	header.Set("Cache-Control", "private, max-age=3600")
	_, err = r.Writer.Write(picture)
	return err
}

func pictureType(content []byte) string {
	if kind := http.DetectContentType(content); strings.HasPrefix(kind, "image/") {
		return kind
	}
	var root struct {
		XMLName xml.Name `xml:"http://www.w3.org/2000/svg svg"`
	}
	decoder := xml.NewDecoder(bytes.NewReader(content))
	decoder.Strict, decoder.CharsetReader = false, func(_ string, text io.Reader) (io.Reader, error) { return text, nil }
	if decoder.Decode(&root) == nil {
		return "image/svg+xml"
	}
	return ""
}
