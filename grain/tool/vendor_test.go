package tool

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"

	"github.com/torq-env/torq/grain/internal/process"
)

func eachTool(t *testing.T, test func(t *testing.T, s *site, name Name)) {
	for _, name := range []Name{Terraform, OpenTofu, Terragrunt, Helm, Kubectl} {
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

func expectFailure(t *testing.T, c *Cache, r Request, parts ...string) {
	t.Helper()
	_, err := c.Ensure(t.Context(), r)
	expectError(t, err, parts...)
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
					c.sites.stallTimeout = 250 * time.Millisecond
				}
				// 1.9.7 is sound, and must not be taken instead.
				expectFailure(t, c, ask(name, "~> 1.9.0"), "vendor ("+s.URL, tt.want)
				expectContents(t, c.Dir())
				expectContents(t, temp)
			})
		})
	}
}

func TestChecksumsNeedTheVendorsSignature(t *testing.T) {
	const unsigned = "verify checksums signature"
	for fault, tt := range map[string]struct {
		want  string
		spoil func(*site, *Cache, release)
	}{
		"another key":       {unsigned, func(s *site, _ *Cache, r release) { s.sign(r.sums, newKey(s.t)) }},
		"no signature":      {unsigned, func(s *site, _ *Cache, r release) { s.put(signatureOf(r.sums), nil) }},
		"empty signature":   {unsigned, func(s *site, _ *Cache, r release) { s.put(signatureOf(r.sums), []byte{}) }},
		"changed checksums": {unsigned, func(s *site, _ *Cache, r release) { s.put(r.sums, append(s.file(r.sums), '\n')) }},
		"the real keys": {unsigned, func(_ *site, c *Cache, _ release) {
			c.sites.hashicorpKey, c.sites.tofuKey = vendorSites.hashicorpKey, vendorSites.tofuKey
		}},
		"an older release in its place": {"does not list", func(s *site, _ *Cache, r release) {
			for _, path := range []string{r.sums, signatureOf(r.sums), r.asset} {
				s.put(path, s.file(strings.ReplaceAll(path, "1.9.8", "1.9.7")))
			}
		}},
	} {
		for _, name := range []Name{Terraform, OpenTofu} {
			t.Run(fault+"/"+string(name), func(t *testing.T) {
				s := newSite(t)
				c := s.cache("vendor")
				// 1.9.7 must not be taken instead.
				tt.spoil(s, c, s.publish(name, "1.9.7", "1.9.8"))
				expectFailure(t, c, ask(name), tt.want)
				expectContents(t, c.Dir())
			})
		}
	}
}

func TestTheVendorsKeysHaveTheirPublishedFingerprints(t *testing.T) {
	for want, key := range map[string]string{
		"C874011F0AB405110D02105534365D9472D7468F": vendorSites.hashicorpKey,
		"E3E6E43D84CB852EADB0051D0C0AF313E5FD9F80": vendorSites.tofuKey,
	} {
		keys, err := openpgp.ReadArmoredKeyRing(strings.NewReader(key))
		must(t, err)
		if len(keys) != 1 || fmt.Sprintf("%X", keys[0].PrimaryKey.Fingerprint) != want {
			t.Errorf("the key is not %s alone", want)
		} else if _, ok := keys[0].SigningKey(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)); !ok {
			t.Errorf("%s cannot sign", want)
		}
	}
}

func TestReleaseThatIsListedButMissing(t *testing.T) {
	eachTool(t, func(t *testing.T, s *site, name Name) {
		s.put(s.publish(name, "1.9.7", "1.9.8").asset, nil)
		c := s.cache("vendor")
		expectFailure(t, c, ask(name, "1.9.8"), "install 1.9.8", "404")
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
		expectFailure(t, c, ask(name), "list versions", r.list, "404")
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

	expectFailure(t, c, ask(Terraform, "1.0.0", ">= 1.5"), "terraform 1.0.0, >= 1.5: no version meets all of these")
}

func TestDownloadsUseTheRequestsCertificates(t *testing.T) {
	s := newSite(t)
	s.publish(OpenTofu, "1.9.1")
	secure := httptest.NewTLSServer(s)
	defer secure.Close()
	c, r := s.cache("vendor"), ask(OpenTofu)
	c.sites = sitesAt(secure.URL, c.sites.tofuKey)
	expectFailure(t, c, r, "certificate")

	file := filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600))
	r.Environ = []string{"SSL_CERT_FILE=" + file}
	expectVersion(t, c, r, "1.9.1")
}

func TestDownloadsChooseTheRequestsProxy(t *testing.T) {
	web, err := newDownloader(process.Environ{"https_proxy": "http://127.0.0.1:3128", "NO_PROXY": "direct.test"}, time.Minute)
	must(t, err)
	for _, host := range []string{"proxied.test", "direct.test"} {
		proxy, err := web.client.Transport.(*http.Transport).Proxy(httptest.NewRequest(http.MethodGet, "https://"+host, nil))
		if err != nil || (proxy != nil) != strings.HasPrefix(host, "proxied") {
			t.Errorf("%s goes through %v, %v", host, proxy, err)
		}
	}
}

func TestATestedVersionIsPreferredToAnyOther(t *testing.T) {
	s, newest, oldest := newSite(t), NewestTested(Terraform), Tested(Terraform)[0]
	s.publish(Terraform, oldest, "1.9.8", newest, "9.0.0")
	c := s.cache("path,vendor")
	r := Request{Name: Terraform, PreferTested: true, Environ: pathOf(script(t, t.TempDir(), "terraform", "echo Terraform v8.0.0"))}
	for constraint, want := range map[string]string{"": newest, "< 1.10": oldest, "~> 1.9.0": "1.9.8", "> " + newest: "8.0.0", "1.9.8": "1.9.8"} {
		r.Constraints = []string{constraint}
		expectVersion(t, c, r, want)
	}
}

func TestAnotherVersionServesWhileTheTestedOneCannotBeHad(t *testing.T) {
	s := newSite(t)
	list := s.publish(Terragrunt, "9.0.0").list
	r := Request{Name: Terragrunt, PreferTested: true, Environ: pathOf(script(t, t.TempDir(), "terragrunt", "echo terragrunt version v0.1.0"))}
	expectVersion(t, s.cache("path"), r, "0.1.0")

	c := s.cache("path,vendor")
	for range 3 {
		expectVersion(t, c, r, "0.1.0")
	}
	if asked := s.count(list); asked != 1 {
		t.Errorf("the vendor was asked %d times", asked)
	}

	// The pause keeps no run from a copy that has appeared meanwhile.
	r.Environ = pathOf(script(t, t.TempDir(), "terragrunt", "echo terragrunt version v"+NewestTested(Terragrunt)),
		script(t, t.TempDir(), "terragrunt", "echo terragrunt version v8.0.0"))
	expectVersion(t, c, r, NewestTested(Terragrunt))

	r.Environ = []string{}
	expectVersion(t, c, r, "9.0.0")
}
