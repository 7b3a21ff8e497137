package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { define("module-registry", moduleRegistryCommand) }

// moduleRegistryCommand points $TF_CLI_CONFIG_FILE at registry.test, where each module has
// the one version 1.0.0, which is the file .module.tar.gz. It appends the path of each request to $CLOUD/registry.
func moduleRegistryCommand(ts *testscript.TestScript, _ []string) {
	archive := ts.MkAbs(".module.tar.gz")
	log, err := os.OpenFile(ts.Getenv("CLOUD")+"/registry", os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	ts.Check(err)
	routes := http.NewServeMux()
	routes.HandleFunc("/modules/{namespace}/{name}/{system}/versions", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"modules": [{"versions": [{"version": "1.0.0"}]}]}`)
	})
	routes.HandleFunc("/modules/{namespace}/{name}/{system}/1.0.0/download", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Terraform-Get", "/module.tar.gz")
		w.WriteHeader(http.StatusNoContent)
	})
	routes.HandleFunc("/module.tar.gz", func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, archive) })
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(log, r.URL.Path)
		routes.ServeHTTP(w, r)
	}))
	ts.Defer(func() { server.Close(); log.Close() })
	settings := fmt.Appendf(nil, "host \"registry.test\" {\n  services = { \"modules.v1\" = %q }\n}\n", server.URL+"/modules/")
	ts.Check(os.WriteFile(ts.MkAbs(".registry.tfrc"), settings, 0o644))
	ts.Setenv("TF_CLI_CONFIG_FILE", ts.MkAbs(".registry.tfrc"))
}
