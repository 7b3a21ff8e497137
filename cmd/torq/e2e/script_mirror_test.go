package e2e

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/torq-env/torq/grain/tool/tooltest"
)

// These commands give a script its own tools and providers, with no registry:
//
//	own-tools [NAME/VERSION...]         Gives the script a tool cache of its own, adds those tools, and installs no others.
//	provider-mirror network|filesystem  Points $TF_CLI_CONFIG_FILE at an empty mirror. Use it before the first torq command.
//	provider-mirror unpacked NAME...    Points it at those providers as conda-forge has them; see providerVersions.
//	publish-provider NAME VERSION       Adds a provider to that mirror, and sets $ZH_NAME to its archive's checksum.
//	stalled-channel                     Points micromamba at a channel that never answers.
//
// The network mirror appends "NAME VERSION" to $CLOUD/downloads for each download. It stops halfway
// while $CLOUD/hold-download exists, and hangs up there if $CLOUD/fail-download-NAME does. The channel
// appends "asked" and "abandoned" to $CLOUD/channel.

const (
	// providerHost is in the providers' source addresses. It cannot exist, so only a mirror can serve them.
	providerHost     = "providers.test"
	providerPlatform = runtime.GOOS + "_" + runtime.GOARCH
)

func init() {
	define("own-tools [NAME/VERSION...]", ownToolsCommand)
	scriptCommands["provider-mirror"] = providerMirrorCommand
	scriptCommands["publish-provider"] = publishProviderCommand
	define("stalled-channel", stalledChannelCommand)
}

func ownToolsCommand(ts *testscript.TestScript, args []string) {
	own := ts.MkAbs(".tools")
	ts.Setenv("TORQ_TOOLS_DIR", own)
	ts.Setenv("TORQ_TOOL_SOURCES", "path")
	for _, version := range args {
		files, err := os.ReadDir(filepath.Join(tooltest.ToolsDir(), version))
		ts.Check(errors.Join(err, os.MkdirAll(filepath.Join(own, version), 0o755)))
		for _, file := range files {
			ts.Check(os.Symlink(filepath.Join(tooltest.ToolsDir(), version, file.Name()), filepath.Join(own, version, file.Name())))
		}
	}
}

func providerMirrorCommand(ts *testscript.TestScript, negated bool, args []string) {
	if !negated && len(args) > 1 && args[0] == "unpacked" {
		useUnpacked(ts, args[1:]...)
		return
	}
	checkUsage(ts, !negated && len(args) == 1 && (args[0] == "network" || args[0] == "filesystem"), "provider-mirror (network | filesystem | unpacked NAME...)")
	dir := ts.MkAbs(".mirror")
	ts.Check(os.Mkdir(dir, 0o755))
	method := fmt.Sprintf("filesystem_mirror {\n    path = %q\n  }", dir)
	if args[0] == "network" {
		// Terraform insists on HTTPS.
		server := serveTLS(ts, ".mirror.pem", networkMirror{dir: dir, cloud: ts.Getenv("CLOUD")}.routes())
		method = fmt.Sprintf("network_mirror {\n    url = %q\n  }", server.URL+"/")
	}
	ts.Check(os.WriteFile(ts.MkAbs(".mirror.tfrc"), []byte("provider_installation {\n  "+method+"\n}\n"), 0o644))
	ts.Setenv("TF_CLI_CONFIG_FILE", ts.MkAbs(".mirror.tfrc"))
}

func publishProviderCommand(ts *testscript.TestScript, negated bool, args []string) {
	checkUsage(ts, !negated && len(args) == 2 && providerVersions[args[0]] != "", "publish-provider NAME VERSION")
	name, version := args[0], args[1]
	archive, err := archiveProvider(name)
	ts.Check(err)
	dir := filepath.Join(ts.MkAbs(".mirror"), providerHost, "hashicorp", name)
	file := filepath.Join(dir, archiveName(name, version))
	ts.Check(os.MkdirAll(dir, 0o755))
	// Terraform passes over a symbolic link in a filesystem mirror.
	if os.Link(archive, file) != nil {
		ts.Check(os.WriteFile(file, []byte(ts.ReadFile(archive)), 0o644))
	}
	ts.Setenv("ZH_"+name, fmt.Sprintf("zh:%x", sha256.Sum256([]byte(ts.ReadFile(archive)))))
}

func archiveName(name, version string) string {
	return fmt.Sprintf("terraform-provider-%s_%s_%s.zip", name, version, providerPlatform)
}

// archiveProvider returns the path of a provider's archive, which is kept between test runs. One build of a provider
// plays every version of it.
func archiveProvider(name string) (string, error) {
	version := providerVersions[name]
	archive := filepath.Join(tooltest.Cached("providers"), archiveName(name, version))
	if _, err := os.Stat(archive); err == nil {
		return archive, nil
	}
	prefix, err := installProvider(name)
	if err != nil {
		return "", err
	}
	binaries, _ := filepath.Glob(filepath.Join(prefix, "plugins", "*", "hashicorp", name, version, providerPlatform, "*"))
	if len(binaries) == 0 {
		return "", fmt.Errorf("the package of the %s provider has no binary", name)
	}
	binary, err := os.ReadFile(binaries[0])
	if err != nil {
		return "", err
	}
	// Stored, since inflating it would be most of an init's work.
	header := &zip.FileHeader{Name: filepath.Base(binaries[0]), Method: zip.Store}
	header.SetMode(0o755)
	var packed bytes.Buffer
	writer := zip.NewWriter(&packed)
	entry, err := writer.CreateHeader(header)
	if err == nil {
		_, err = entry.Write(binary)
	}
	if err := errors.Join(err, writer.Close(), os.MkdirAll(filepath.Dir(archive), 0o755)); err != nil {
		return "", err
	}
	return archive, renameio.WriteFile(archive, packed.Bytes(), 0o644)
}

// networkMirror serves a filesystem mirror by Terraform's network mirror protocol.
type networkMirror struct{ dir, cloud string }

func (m networkMirror) routes() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("/{host}/hashicorp/{name}/index.json", m.listVersions)
	routes.HandleFunc("/{host}/hashicorp/{name}/{file}", func(w http.ResponseWriter, r *http.Request) {
		version := strings.TrimSuffix(r.PathValue("file"), ".json")
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"archives": {%q: {"url": "%s/archive"}}}`, providerPlatform, version)
	})
	routes.HandleFunc("/{host}/hashicorp/{name}/{version}/archive", m.download)
	return routes
}

func (m networkMirror) folder(r *http.Request) string {
	return filepath.Join(m.dir, r.PathValue("host"), "hashicorp", r.PathValue("name"))
}

func (m networkMirror) listVersions(w http.ResponseWriter, r *http.Request) {
	archives, _ := os.ReadDir(m.folder(r))
	versions := map[string]struct{}{}
	for _, archive := range archives {
		versions[strings.Split(archive.Name(), "_")[1]] = struct{}{}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]map[string]struct{}{"versions": versions})
}

func (m networkMirror) download(w http.ResponseWriter, r *http.Request) {
	name, version := r.PathValue("name"), r.PathValue("version")
	archive, err := os.ReadFile(filepath.Join(m.folder(r), archiveName(name, version)))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(archive)))
	_, _ = w.Write(archive[:len(archive)/2])
	appendInCloud(m.cloud, "downloads", name+" "+version)
	eventually(func() bool { return r.Context().Err() != nil || !inCloud(m.cloud, "hold-download") })
	if !inCloud(m.cloud, "fail-download-"+name) {
		_, _ = w.Write(archive[len(archive)/2:])
	}
}

func stalledChannelCommand(ts *testscript.TestScript, _ []string) {
	cloud := ts.Getenv("CLOUD")
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		appendInCloud(cloud, "channel", "asked")
		<-r.Context().Done()
		appendInCloud(cloud, "channel", "abandoned")
	}))
	ts.Defer(func() {
		_ = server.Listener.Close()
		server.CloseClientConnections()
		server.Close()
	})
	settings := fmt.Sprintf("channel_alias: %[1]s\nmirrored_channels: {conda-forge: [%[1]s/conda-forge]}\n", server.URL)
	ts.Check(os.WriteFile(filepath.Join(ts.Getenv("HOME"), ".condarc"), []byte(settings), 0o644))
}

func inCloud(cloud, name string) bool {
	_, err := os.Stat(filepath.Join(cloud, name))
	return err == nil
}

func appendInCloud(cloud, name, line string) {
	if file, err := os.OpenFile(filepath.Join(cloud, name), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644); err == nil {
		defer file.Close()
		fmt.Fprintln(file, line)
	}
}

// providerVersions are those that the tests take from conda-forge. Each is unpacked, as registry.terraform.io/hashicorp/NAME.
var providerVersions = map[string]string{
	"archive": "2.8.0", "aws": "6.9.0", "helm": "3.1.2", "keycloak": "5.7.0", "kubernetes": "3.1.0",
	"local": "2.9.0", "null": "3.3.0", "random": "3.9.0", "template": "2.2.0", "time": "0.14.0", "tls": "4.3.0",
}

func installProvider(name string) (prefix string, err error) {
	pkg, version := "terraform-provider-"+name, providerVersions[name]
	// It depends on a Terraform that the tests do not use.
	return tooltest.Conda(pkg+"-"+version, "--no-deps", pkg+"=="+version)
}

// mirrorOf returns a CLI configuration that has these providers, and under which no registry is asked.
func mirrorOf(names ...string) (string, error) {
	methods := "  filesystem_mirror { path = \"/nonexistent\" }\n"
	for i, name := range names {
		prefix, err := installProvider(name)
		if err != nil {
			return "", err
		} else if i == 0 {
			methods = ""
		}
		methods += fmt.Sprintf("  filesystem_mirror { path = %q }\n", filepath.Join(prefix, "plugins"))
	}
	return "provider_installation {\n" + methods + "}\n", nil
}
