package tool

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"path/filepath"
	"time"

	goversion "github.com/hashicorp/go-version"
	"github.com/hashicorp/hc-install/product"
	"github.com/hashicorp/hc-install/releases"
)

// sites says where the vendors publish, and how long a silent one is waited for.
type sites struct {
	hashicorp    string
	hashicorpKey string // empty: the key that hc-install carries
	github       string
	tofuIndex    string
	stall        time.Duration
}

var vendorSites = sites{
	hashicorp: "https://releases.hashicorp.com",
	github:    "https://github.com",
	tofuIndex: "https://get.opentofu.org/tofu/api.json",
	stall:     30 * time.Second,
}

func newVendor(name Name, env environment, s sites) (supplier, error) {
	web, err := newDownloader(env, s.stall)
	if err != nil {
		return nil, err
	}
	switch name {
	case OpenTofu:
		return tofuReleases{github{web, s.github + "/opentofu/opentofu"}, s.tofuIndex}, nil
	case Terragrunt:
		return terragruntReleases{github{web, s.github + "/gruntwork-io/terragrunt"}}, nil
	default:
		return terraformReleases{web, s.hashicorp, s.hashicorpKey}, nil
	}
}

// terraformReleases has hc-install find a release and verify HashiCorp's signature on its checksums.
type terraformReleases struct {
	web       downloader
	site, key string
}

func (t terraformReleases) where() string { return t.site + "/terraform" }

func (t terraformReleases) list(ctx context.Context) ([]string, error) {
	all := releases.Versions{Product: product.Terraform, ApiBaseURL: t.site, HTTPClient: t.web.client(), ListTimeout: installTimeout}
	listed, err := all.List(ctx)
	var versions []string
	for _, release := range listed {
		if exact, ok := release.(*releases.ExactVersion); ok {
			versions = append(versions, exact.Version.String())
		}
	}
	return versions, err
}

func (t terraformReleases) fetch(ctx context.Context, v *goversion.Version, dir string, progress func(done, total int64)) error {
	seen := &signedRelease{web: t.web}
	release := releases.ExactVersion{
		Product:          product.Terraform,
		Version:          v,
		InstallDir:       dir,
		Timeout:          installTimeout,
		ApiBaseURL:       t.site,
		ArmoredPublicKey: t.key,
		HTTPClient:       &http.Client{Transport: seen},
	}
	if _, err := release.Install(ctx); !errors.Is(err, errSigned) {
		return cmp.Or(err, errors.New("hc-install asked for no archive"))
	}
	return t.web.save(ctx, seen.archive, seen.last.String(), filepath.Join(dir, Terraform.binary()), progress)
}

// archiveRequest is the archive's turn, after the index, the signature and the checksums.
const archiveRequest = 4

var errSigned = errors.New("the checksums are signed")

// signedRelease is a transport that stops hc-install when it asks for the archive, which it does
// only after it has verified the signature, and keeps the checksums that it verified. From there on
// hc-install 0.10 loses its errors, and would report a binary cut short by a full disk as installed.
type signedRelease struct {
	web      downloader
	last     *bytes.Buffer // the latest body: in the end, the checksums
	requests int
	archive  string
}

func (s *signedRelease) RoundTrip(request *http.Request) (*http.Response, error) {
	// Files are told apart by their turn, since their names come from an index that is not signed.
	if request.Response == nil { // not a redirect
		if s.requests++; s.requests == archiveRequest {
			s.archive = request.URL.String()
			return nil, errSigned
		}
	}
	response, err := s.web.RoundTrip(request)
	if err == nil {
		s.last = new(bytes.Buffer)
		response.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(response.Body, s.last), response.Body}
	}
	return response, err
}
