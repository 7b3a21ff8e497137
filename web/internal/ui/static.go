package ui

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"net/http"
	"sync"
)

//go:embed static
var static embed.FS

// version is a digest of all the static files, so that a script can import another by its name alone.
var version = sync.OnceValue(func() string {
	digest := sha256.New()
	files, _ := static.ReadDir("static")
	for _, file := range files {
		content, _ := static.ReadFile("static/" + file.Name())
		digest.Write(content)
	}
	return hex.EncodeToString(digest.Sum(nil)[:6])
})

// Static is the address of a file of the folder static. It changes whenever one of them does.
func Static(name string) string { return "/static/" + version() + "/" + name }

// ServeStatic answers for a pattern with {version} and {name}.
func ServeStatic(w http.ResponseWriter, r *http.Request) {
	name := "static/" + r.PathValue("name")
	if file, err := fs.Stat(static, name); err != nil || file.IsDir() {
		http.NotFound(w, r)
		return
	}
	// A page from before an upgrade gets today's file, but may not keep it.
	if version() == r.PathValue("version") {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, static, name)
}
