package tool

import (
	"context"
	"strings"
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

// terraformReleases installs through hc-install, which checks HashiCorp's signature on the checksums.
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
	isArchive := func(path string) bool { return strings.HasSuffix(path, ".zip") }
	release := releases.ExactVersion{
		Product:          product.Terraform,
		Version:          v,
		InstallDir:       dir,
		Timeout:          installTimeout,
		ApiBaseURL:       t.site,
		ArmoredPublicKey: t.key,
		HTTPClient:       t.web.watching(isArchive, progress).client(),
	}
	_, err := release.Install(ctx)
	return err
}
