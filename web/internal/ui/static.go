package ui

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"net/http"
	"sync"
)

//go:embed static
var static embed.FS

// versions holds a digest of each static file, by name.
var versions = sync.OnceValue(func() map[string]string {
	versions := map[string]string{}
	files, _ := static.ReadDir("static")
	for _, file := range files {
		content, _ := static.ReadFile("static/" + file.Name())
		digest := sha256.Sum256(content)
		versions[file.Name()] = hex.EncodeToString(digest[:6])
	}
	return versions
})

// Static is the address of a file of the folder static. It changes with the file.
func Static(name string) string { return "/static/" + versions()[name] + "/" + name }

// ServeStatic answers for a pattern with {version} and {name}.
func ServeStatic(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	version, found := versions()[name]
	if !found {
		http.NotFound(w, r)
		return
	}
	// A page from before an upgrade gets today's file, but may not keep it.
	if version == r.PathValue("version") {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, static, "static/"+name)
}
