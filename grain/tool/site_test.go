package tool

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// site is a loopback server that publishes releases as the vendors do.
type site struct {
	*httptest.Server
	t      *testing.T
	signer *openpgp.Entity

	mu       sync.Mutex
	files    map[string][]byte
	handlers map[string]http.HandlerFunc // take the place of files
	hits     map[string]int
}

// release is where the files of one version lie on a site.
type release struct{ list, sums, asset string }

func newSite(t *testing.T) *site {
	s := &site{
		t: t, signer: newKey(t),
		files: map[string][]byte{}, handlers: map[string]http.HandlerFunc{}, hits: map[string]int{},
	}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

func newKey(t *testing.T) *openpgp.Entity {
	key, err := openpgp.NewEntity("releases", "", "releases@example.test", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	must(t, err)
	return key
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.hits[r.URL.Path]++
	handler := s.handlers[r.URL.Path]
	s.mu.Unlock()
	if handler == nil {
		handler = s.serveFile
	}
	handler(w, r)
}

func (s *site) serveFile(w http.ResponseWriter, r *http.Request) {
	// GitHub keeps its assets elsewhere.
	path, moved := strings.CutPrefix(r.URL.Path, "/storage")
	if !moved && strings.Contains(path, "/releases/download/") {
		http.Redirect(w, r, "/storage"+path, http.StatusFound)
		return
	}
	content := s.file(path)
	if content == nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(content)))
	_, _ = w.Write(content)
}

func (s *site) file(path string) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.files[path]
}

func (s *site) put(path string, content []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files[path] = content
}

func (s *site) handle(path string, handler http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handlers[path] = handler
}

func (s *site) count(path string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.hits[path]
}

// hold keeps requests for path waiting until open is called; arrived closes at the first.
func (s *site) hold(path string) (arrived <-chan struct{}, open func()) {
	first, gate := make(chan struct{}), make(chan struct{})
	arrive, open := sync.OnceFunc(func() { close(first) }), sync.OnceFunc(func() { close(gate) })
	s.t.Cleanup(open)
	s.handle(path, func(w http.ResponseWriter, r *http.Request) {
		arrive()
		<-gate
		s.serveFile(w, r)
	})
	return first, open
}

func sitesAt(url, key string) sites {
	return sites{hashicorp: url, hashicorpKey: key, tofuKey: key, github: url, helm: url, kubernetes: url, tofuIndex: url + "/tofu/api.json", stallTimeout: vendorSites.stallTimeout}
}

// cache returns a new cache that takes this site for every vendor.
func (s *site) cache(sources string) *Cache {
	var key strings.Builder
	w, err := armor.Encode(&key, openpgp.PublicKeyType, nil)
	must(s.t, err)
	must(s.t, s.signer.Serialize(w))
	must(s.t, w.Close())
	c := open(s.t, sources)
	c.sites = sitesAt(s.URL, key.String())
	return c
}

func binaryOf(name Name, version string) string {
	return fmt.Sprintf("#!/bin/sh\necho %s %s\n#%s\n", name, version, strings.Repeat("-", 100_000))
}

// publish makes versions the tool's releases, and returns the last.
func (s *site) publish(name Name, versions ...string) (r release) {
	var listed []string
	for _, v := range versions {
		content, asset := []byte(binaryOf(name, v)), fmt.Sprintf("%s_%s_%s.zip", name.binary(), v, platform)
		sums := fmt.Sprintf("%s_%s_SHA256SUMS", name.binary(), v)
		var dir string
		switch name {
		case Terraform:
			dir, content = "/terraform/"+v+"/", s.zip("terraform", content)
			listed = append(listed, fmt.Sprintf(`%q: {"version": %[1]q}, "99.0.0+%[1]s": {}`, v))
			r.list = "/terraform/index.json"
			s.put(r.list, []byte(`{"name": "terraform", "versions": {`+strings.Join(listed, ",")+"}}"))
		case OpenTofu:
			dir, content = "/opentofu/opentofu/releases/download/v"+v+"/", s.zip("tofu", content)
			listed = append(listed, fmt.Sprintf(`{"id": %q, "files": [%q, %q]}`, v, asset, sums))
			r.list = "/tofu/api.json"
			s.put(r.list, []byte(`{"versions": [`+strings.Join(listed, ",")+"]}"))
		case Terragrunt:
			dir, asset, sums = "/gruntwork-io/terragrunt/releases/download/v"+v+"/", "terragrunt_"+platform, "SHA256SUMS"
			r.list, listed = s.tag("gruntwork-io/terragrunt", "v"+v, listed)
		case Helm:
			dir, asset = "/", "helm-v"+v+"-"+runtime.GOOS+"-"+runtime.GOARCH+".tar.gz"
			content, sums = s.tarball(runtime.GOOS+"-"+runtime.GOARCH+"/helm", content), asset+".sha256"
			r.list, listed = s.tag("helm/helm", "v"+v, listed)
		case Kubectl:
			dir, asset, sums = "/release/v"+v+"/bin/"+runtime.GOOS+"/"+runtime.GOARCH+"/", "kubectl", "kubectl.sha256"
			r.list, listed = s.tag("kubernetes/kubectl", "kubernetes-"+v, listed)
		}
		r.sums, r.asset = dir+sums, dir+asset
		s.put(r.asset, content)
		s.put(r.sums, fmt.Appendf(nil, "%x  %s\n%x  %s.gz\n", sha256.Sum256(content), asset, sha256.Sum256(nil), asset))
		if sums == asset+".sha256" {
			s.put(r.sums, fmt.Appendf(nil, "%x\n", sha256.Sum256(content)))
		}
		s.sign(r.sums, s.signer)
	}
	return r
}

// tag adds a tag to the refs that a repository advertises, and returns their path and lines.
func (s *site) tag(repository, tag string, lines []string) (string, []string) {
	for _, ref := range []string{"heads/v9.9.9-" + tag, "tags/" + tag, "tags/" + tag + "^{}"} {
		line := strings.Repeat("a", 40) + " refs/" + ref + "\n"
		lines = append(lines, fmt.Sprintf("%04x%s", len(line)+4, line))
	}
	path := "/" + repository + ".git/info/refs"
	s.put(path, []byte("001e# service=git-upload-pack\n0000"+strings.Join(lines, "")+"0000"))
	return path, lines
}

func (s *site) tarball(name string, content []byte) []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	must(s.t, archive.AddFS(fstest.MapFS{"LICENSE": {Data: []byte("terms")}, name: {Data: content}}))
	must(s.t, archive.Close())
	must(s.t, zipped.Close())
	return out.Bytes()
}

func signatureOf(sums string) string {
	if strings.Contains(sums, "tofu") {
		return sums + ".gpgsig"
	}
	return sums + ".72D7468F.sig"
}

func (s *site) sign(path string, key *openpgp.Entity) {
	var signature bytes.Buffer
	must(s.t, openpgp.DetachSign(&signature, key, bytes.NewReader(s.file(path)), nil))
	s.put(signatureOf(path), signature.Bytes())
}

func (s *site) zip(name string, content []byte) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, name := range []string{"LICENSE.txt", name} {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: name})
		must(s.t, err)
		_, err = io.Copy(w, bytes.NewReader(content))
		must(s.t, err)
	}
	must(s.t, archive.Close())
	return out.Bytes()
}

// ask is a request with nothing on PATH and no proxy.
func ask(name Name, constraints ...string) Request {
	return Request{Name: name, Constraints: constraints, Environ: []string{}}
}
