package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { define("cloud-server", cloudServerCommand) }

const cloudToken = "cloud-token-4711"

// cloudServerCommand serves as much of HCP Terraform's API as local execution needs, at the host $TFE
// and for the token $TFE_SECRET, and sets $SSL_CERT_FILE to its certificate.
//
// A workspace is the folder $WORKSPACES/ORGANIZATION/NAME. Its file `tags` has them with spaces between, `project` has
// its project's name, and `state` its state.
func cloudServerCommand(ts *testscript.TestScript, _ []string) {
	cloud := &cloudServer{dir: ts.MkAbs(".workspaces")}
	server := serveTLS(ts, ".cloud.pem", cloud.handler())
	ts.Setenv("TFE", server.Listener.Addr().String())
	ts.Setenv("TFE_SECRET", cloudToken)
	ts.Setenv("WORKSPACES", cloud.dir)
}

type cloudServer struct {
	mu  sync.Mutex
	dir string
}

// cloudRequest has what the server reads of a new workspace or state.
type cloudRequest struct {
	Data struct {
		Attributes struct {
			Name  string
			State []byte
		}
		Relationships struct {
			Project struct{ Data struct{ ID string } }
			Tags    cloudTags
		}
	}
}

type cloudTags struct {
	Data []struct{ Attributes struct{ Name string } }
}

// A cloudRoute returns a body, or "" for what it does not find. A workspace's id is ws-ORGANIZATION.NAME.
type cloudRoute func(r *http.Request) string

func (c *cloudServer) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/.well-known/terraform.json", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"tfe.v2": "/api/v2/", "tfe.v2.1": "/api/v2/", "state.v2": "/api/v2/"}`)
	})
	mux.HandleFunc("/api/v2/ping", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("TFP-API-Version", "2.6") })
	byID := func(r *http.Request) string { return cloudData(c.workspace(r.PathValue("id"))) }
	for pattern, route := range map[string]cloudRoute{
		"GET organizations/{org}/entitlement-set": func(*http.Request) string {
			return cloudData(`{"type": "entitlement-sets", "id": "org", "attributes": {"operations": true}}`)
		},
		"GET organizations/{org}/projects": func(r *http.Request) string {
			return cloudList(fmt.Sprintf(`{"type": "projects", "id": %q, "attributes": {"name": %[1]q}}`, r.FormValue("filter[names]")))
		},
		"GET organizations/{org}/workspaces":  c.list,
		"POST organizations/{org}/workspaces": c.create,
		"GET organizations/{org}/workspaces/{name}": func(r *http.Request) string {
			return cloudData(c.workspace(cloudID(r, r.PathValue("name"))))
		},
		"PATCH workspaces/{id}":                     byID,
		"POST workspaces/{id}/actions/{action}":     byID,
		"POST workspaces/{id}/relationships/tags":   c.addTags,
		"GET workspaces/{id}/state":                 func(r *http.Request) string { return c.read(r.PathValue("id"), "state") },
		"GET workspaces/{id}/current-state-version": c.version,
		"POST workspaces/{id}/state-versions":       c.upload,
	} {
		mux.HandleFunc(strings.Replace(pattern, " ", " /api/v2/", 1), func(w http.ResponseWriter, r *http.Request) { c.serve(w, r, route) })
	}
	return mux
}

func (c *cloudServer) serve(w http.ResponseWriter, r *http.Request, route cloudRoute) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r.Header.Get("Authorization") != "Bearer "+cloudToken {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	switch reply := route(r); {
	case reply == "":
		w.WriteHeader(http.StatusNotFound)
	case strings.HasPrefix(reply, `{"errors"`):
		http.Error(w, reply, http.StatusUnprocessableEntity)
	default:
		_, _ = io.WriteString(w, reply)
	}
}

func cloudID(r *http.Request, name string) string { return "ws-" + r.PathValue("org") + "." + name }

func cloudData(item string) string {
	if item == "" {
		return ""
	}
	return `{"data": ` + item + `}`
}

func cloudList(items ...string) string {
	return `{"data": [` + strings.Join(items, ",") + `], "meta": {"pagination": {"current-page": 1, "total-pages": 1}}}`
}

func (c *cloudServer) folder(id string) string {
	return filepath.Join(c.dir, strings.Replace(strings.TrimPrefix(id, "ws-"), ".", "/", 1))
}

func (c *cloudServer) read(id, file string) string {
	text, _ := os.ReadFile(filepath.Join(c.folder(id), file))
	return string(text)
}

func (c *cloudServer) write(id, file, text string) {
	_ = os.MkdirAll(c.folder(id), 0o755)
	_ = os.WriteFile(filepath.Join(c.folder(id), file), []byte(text), 0o644)
}

func (c *cloudServer) workspace(id string) string {
	if _, err := os.Stat(c.folder(id)); err != nil {
		return ""
	}
	tags, _ := json.Marshal(strings.Fields(c.read(id, "tags")))
	return fmt.Sprintf(`{"type": "workspaces", "id": %q, "attributes": {"name": %q, "tag-names": %s, "execution-mode": "local", "terraform-version": "latest"}}`,
		id, filepath.Base(c.folder(id)), tags)
}

func (c *cloudServer) list(r *http.Request) string {
	var found []string
	entries, _ := os.ReadDir(filepath.Join(c.dir, r.PathValue("org")))
	for _, entry := range entries {
		id := cloudID(r, entry.Name())
		lacks := func(tag string) bool { return tag != "" && !slices.Contains(strings.Fields(c.read(id, "tags")), tag) }
		if !slices.ContainsFunc(strings.Split(r.FormValue("search[tags]"), ","), lacks) {
			found = append(found, c.workspace(id))
		}
	}
	return cloudList(found...)
}

func (c *cloudServer) create(r *http.Request) string {
	var body cloudRequest
	_ = json.NewDecoder(r.Body).Decode(&body)
	id := cloudID(r, body.Data.Attributes.Name)
	c.tag(id, body.Data.Relationships.Tags)
	c.write(id, "project", body.Data.Relationships.Project.Data.ID)
	return cloudData(c.workspace(id))
}

func (c *cloudServer) addTags(r *http.Request) string {
	var added cloudTags
	_ = json.NewDecoder(r.Body).Decode(&added)
	c.tag(r.PathValue("id"), added)
	return "{}"
}

func (c *cloudServer) tag(id string, added cloudTags) {
	tags := strings.Fields(c.read(id, "tags"))
	for _, tag := range added.Data {
		tags = append(tags, tag.Attributes.Name)
	}
	c.write(id, "tags", strings.Join(slices.Compact(slices.Sorted(slices.Values(tags))), " "))
}

func (c *cloudServer) version(r *http.Request) string {
	id := r.PathValue("id")
	if c.read(id, "state") == "" {
		return ""
	}
	return cloudData(fmt.Sprintf(`{"type": "state-versions", "id": "sv", "attributes": {"hosted-state-download-url": "https://%s/api/v2/workspaces/%s/state"}}`, r.Host, id))
}

// upload answers as a server that takes a state only in the request itself, which every version falls back on.
func (c *cloudServer) upload(r *http.Request) string {
	var body cloudRequest
	_ = json.NewDecoder(r.Body).Decode(&body)
	if body.Data.Attributes.State == nil {
		return `{"errors": [{"status": "422", "title": "param is missing or the value is empty: state"}]}`
	}
	c.write(r.PathValue("id"), "state", string(body.Data.Attributes.State))
	return c.version(r)
}
