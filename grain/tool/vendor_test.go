package tool

import (
	"bytes"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

func eachTool(t *testing.T, test func(t *testing.T, s *site, name Name)) {
	for _, name := range names {
		t.Run(string(name), func(t *testing.T) { test(t, newSite(t), name) })
	}
}

func expectVersion(t *testing.T, c *Cache, r Request, want string) Tool {
	t.Helper()
	got, err := c.Ensure(t.Context(), r)
	if err != nil || got.Version != want {
		t.Fatalf("Ensure(%s %q) = %v, %v; want %s", r.Name, r.Constraints, got, err, want)
	}
	return got
}

func TestVendorInstalls(t *testing.T) {
	eachTool(t, func(t *testing.T, s *site, name Name) {
		latest := s.publish(name, "1.9.8", "2.0.0", "1.11.0-rc1", "1.10.2")
		c := s.cache("")
		var steps []Progress
		r := ask(name, ">= 1.5", "< 2")
		r.Progress = func(p Progress) { steps = append(steps, p) }

		got := expectVersion(t, c, r, "1.10.2")
		if want := (Tool{name, "1.10.2", filepath.Join(c.Dir(), string(name), "1.10.2", name.binary()), "vendor"}); got != want {
			t.Errorf("got %v, want %v", got, want)
		}
		if out, err := exec.Command(got.Path).Output(); string(out) != string(name)+" 1.10.2\n" {
			t.Errorf("it printed %q, %v", out, err)
		}
		size := int64(len(s.file(latest.asset)))
		if len(steps) < 2 || steps[0] != (Progress{name, "1.10.2", "vendor", 0, 0}) ||
			steps[len(steps)-1] != (Progress{name, "1.10.2", "vendor", size, size}) {
			t.Errorf("progress: %v", steps)
		}

		expectVersion(t, c, ask(name, "1.11.0-rc1", ">= 1.5"), "1.11.0-rc1")
		expectVersion(t, c, ask(name, "v1.9.8"), "1.9.8")
		expectContents(t, filepath.Join(c.Dir(), string(name)), "1.10.2", "1.11.0-rc1", "1.9.8")
		expectContents(t, c.Dir(), string(name))

		// What is installed beats a newer release, and needs no network.
		s.Close()
		steps, r.Constraints = nil, nil
		if again := expectVersion(t, c, r, "1.10.2"); again != got || len(steps) > 0 {
			t.Errorf("warm: %v, with progress %v", again, steps)
		}
	})
}

func TestVendorFaults(t *testing.T) {
	// half sends the headers and half of the body, and then does what after says.
	half := func(s *site, path string, after func(*http.Request)) {
		s.handle(path, func(w http.ResponseWriter, r *http.Request) {
			content := s.file(path)
			w.Header().Set("Content-Length", strconv.Itoa(len(content)))
			_, _ = w.Write(content[:len(content)/2])
			w.(http.Flusher).Flush()
			after(r)
		})
	}
	for _, tt := range []struct {
		name, want string
		spoil      func(*site, release)
	}{
		{"bad checksum", "checksum mismatch", func(s *site, r release) { s.put(r.asset, append(s.file(r.asset), 0)) }},
		{"truncated", "cut off after", func(s *site, r release) { half(s, r.asset, func(*http.Request) {}) }},
		{"stalled body", "nothing arrived", func(s *site, r release) { half(s, r.asset, func(r *http.Request) { <-r.Context().Done() }) }},
		{"no answer", "nothing arrived", func(s *site, r release) { s.hold(r.asset) }},
		{"refused", "503 Service Unavailable", func(s *site, r release) {
			s.handle(r.asset, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
		}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			eachTool(t, func(t *testing.T, s *site, name Name) {
				tt.spoil(s, s.publish(name, "1.9.7", "1.9.8"))
				c, temp := s.cache("vendor"), t.TempDir()
				t.Setenv("TMPDIR", temp)
				if tt.want == "nothing arrived" {
					c.sites.stall = 250 * time.Millisecond
				}
				// 1.9.7 is sound, and must not be taken instead.
				_, err := c.Ensure(t.Context(), ask(name, "~> 1.9.0"))
				expectError(t, err, "vendor ("+s.URL, tt.want)
				expectContents(t, c.Dir())
				expectContents(t, temp)
			})
		})
	}
}

func TestTerraformNeedsHashiCorpsSignature(t *testing.T) {
	s := newSite(t)
	r := s.publish(Terraform, "1.9.8")
	s.sign(r.sums, newKey(t))
	c := s.cache("vendor")
	_, err := c.Ensure(t.Context(), ask(Terraform, "1.9.8"))
	expectError(t, err, "verify checksums signature")

	// Nor may the index, which is not signed, pass off the checksums as the archive.
	const index = "/terraform/1.9.8/index.json"
	honest := s.file(index)
	s.put(index, bytes.Replace(honest, []byte("SHA256SUMS"), []byte(platform+".zip"), 1))
	_, err = c.Ensure(t.Context(), ask(Terraform, "1.9.8"))
	expectError(t, err, "verify checksums signature")

	s.put(index, honest)
	s.sign(r.sums, s.signer)
	c.sites.hashicorpKey = vendorSites.hashicorpKey
	_, err = c.Ensure(t.Context(), ask(Terraform, "1.9.8"))
	expectError(t, err, "verify checksums signature")
	expectContents(t, c.Dir())
}

func TestReleaseThatIsListedButMissing(t *testing.T) {
	eachTool(t, func(t *testing.T, s *site, name Name) {
		s.put(s.publish(name, "1.9.7", "1.9.8").asset, nil)
		c := s.cache("vendor")
		_, err := c.Ensure(t.Context(), ask(name, "1.9.8"))
		expectError(t, err, "install 1.9.8", "404")
		expectContents(t, c.Dir())
		expectVersion(t, c, ask(name), "1.9.7")
	})
}

func TestExactVersionNeedsNeitherListNorLength(t *testing.T) {
	eachTool(t, func(t *testing.T, s *site, name Name) {
		r := s.publish(name, "1.9.8")
		s.put(r.list, nil)
		s.handle(r.asset, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(s.file(r.asset)) })
		c := s.cache("vendor")
		_, err := c.Ensure(t.Context(), ask(name))
		expectError(t, err, "list versions", r.list, "404")
		expectVersion(t, c, ask(name, "1.9.8"), "1.9.8")
	})
}

func TestErrorSaysWhereTorqLooked(t *testing.T) {
	s := newSite(t)
	s.publish(Terraform, "1.0.0", "1.1.0", "1.2.0", "1.3.0", "1.5.0", "1.6.0-rc1", "1.6.0", "1.7.0", "1.8.0")
	c := s.cache("")
	expectVersion(t, c, ask(Terraform, "1.0.0"), "1.0.0")
	onPath := script(t, t.TempDir(), "terraform", "echo Terraform v1.11.4")

	_, err := c.Ensure(t.Context(), Request{Name: Terraform, Constraints: []string{"1.4.2"}, Environ: pathOf(onPath)})
	want := "cannot get terraform 1.4.2; torq looked in:\n" +
		"  the cache (" + c.Dir() + "): has 1.0.0\n" +
		"  path: " + onPath + " is 1.11.4\n" +
		"  conda: micromamba is not on PATH\n" +
		"  vendor (" + s.URL + "/terraform): nothing matches; the nearest are 1.1.0, 1.2.0, 1.3.0, 1.5.0, 1.6.0, 1.7.0\n" +
		"Ask for a version that one of these has, or put a matching terraform on PATH. " +
		"If a download failed, try again; behind a proxy, set HTTPS_PROXY"
	if err == nil || err.Error() != want {
		t.Errorf("got:\n%v\nwant:\n%s", err, want)
	}

	_, err = c.Ensure(t.Context(), ask(Terraform, "1.0.0", ">= 1.5"))
	expectError(t, err, "terraform 1.0.0, >= 1.5: no version meets all of these")
}

func TestDownloadsUseTheRequestsCertificates(t *testing.T) {
	s := newSite(t)
	s.publish(OpenTofu, "1.9.1")
	secure := httptest.NewTLSServer(s)
	defer secure.Close()
	c, r := open(t, "vendor"), ask(OpenTofu)
	c.sites = sitesAt(secure.URL, "")
	_, err := c.Ensure(t.Context(), r)
	expectError(t, err, "certificate")

	file := filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600))
	r.Environ = []string{"SSL_CERT_FILE=" + file}
	expectVersion(t, c, r, "1.9.1")
}

func TestDownloadsChooseTheRequestsProxy(t *testing.T) {
	web, err := newDownloader(environment{"https_proxy=http://127.0.0.1:3128", "NO_PROXY=direct.test"}, time.Minute)
	must(t, err)
	for _, host := range []string{"proxied.test", "direct.test"} {
		proxy, err := web.base.(*http.Transport).Proxy(httptest.NewRequest(http.MethodGet, "https://"+host, nil))
		if err != nil || (proxy != nil) != strings.HasPrefix(host, "proxied") {
			t.Errorf("%s goes through %v, %v", host, proxy, err)
		}
	}
}
