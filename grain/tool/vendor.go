package tool

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	goversion "github.com/hashicorp/go-version"

	"github.com/torq-env/torq/grain/internal/process"
)

// The vendors' public keys. A test checks their fingerprints.
var (
	// From the module github.com/hashicorp/hc-install v0.10.0. It expires on 2030-03-01.
	//go:embed keys/hashicorp.asc
	hashicorpKey string
	// From the module github.com/opentofu/tofudl v0.0.1.
	//go:embed keys/opentofu.asc
	tofuKey string
)

// sites says where the vendors publish and what they sign with. Tests use their own.
type sites struct {
	hashicorp, github, tofuIndex string
	helm, kubernetes             string
	hashicorpKey, tofuKey        string
	stallTimeout                 time.Duration
}

var vendorSites = sites{
	hashicorp:    "https://releases.hashicorp.com",
	github:       "https://github.com",
	tofuIndex:    "https://get.opentofu.org/tofu/api.json",
	helm:         "https://get.helm.sh",
	kubernetes:   "https://dl.k8s.io",
	hashicorpKey: hashicorpKey,
	tofuKey:      tofuKey,
	stallTimeout: 30 * time.Second,
}

// vendor installs a tool from its maker's releases. It never uses GitHub's API, whose hourly limit a shared address
// soon reaches.
type vendor struct {
	web  downloader
	name Name
	layout
}

func newVendor(name Name, env process.Environ, s sites) (installer, error) {
	layoutOn := name.facts().layout
	if layoutOn == nil {
		return nil, fmt.Errorf("its makers publish no binary of %s", name)
	}
	web, err := newDownloader(env, s.stallTimeout)
	return vendor{web, name, layoutOn(s)}, err
}

func (v vendor) where() string { return v.releases }

func (v vendor) list(ctx context.Context) ([]string, error) {
	index, err := v.web.read(ctx, v.index)
	if err != nil {
		return nil, err
	}
	versions, err := v.parseIndex(index)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", v.index, err)
	}
	return versions, nil
}

func (v vendor) fetch(ctx context.Context, version *goversion.Version, dir string, progress progressFunc) error {
	urlOf := func(path string) string { return v.releases + strings.ReplaceAll(path, "VERSION", version.String()) }
	checksums, err := v.web.read(ctx, urlOf(v.checksums))
	if err != nil {
		return err
	}
	if v.signatureSuffix != "" {
		// Without %w, since a missing signature must not count as errNotServed and lead to an older release.
		if err := v.verify(ctx, checksums, urlOf(v.checksums)+v.signatureSuffix); err != nil {
			return fmt.Errorf("unable to verify checksums signature: %s", err.Error())
		}
	}
	return v.web.save(ctx, urlOf(v.asset), string(checksums), filepath.Join(dir, v.name.binary()), progress)
}

func (v vendor) verify(ctx context.Context, checksums []byte, signatureURL string) error {
	signature, err := v.web.read(ctx, signatureURL)
	if err != nil {
		return err
	}
	keys, err := openpgp.ReadArmoredKeyRing(strings.NewReader(v.key))
	if err != nil {
		return err
	}
	_, err = openpgp.CheckDetachedSignature(keys, bytes.NewReader(checksums), bytes.NewReader(signature), nil)
	return err
}
