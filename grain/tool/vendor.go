package tool

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	goversion "github.com/hashicorp/go-version"

	"github.com/torq-env/torq/grain/internal/process"
)

const platform = runtime.GOOS + "_" + runtime.GOARCH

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
	hashicorpKey, tofuKey        string
	stallTimeout                 time.Duration
}

var vendorSites = sites{
	hashicorp:    "https://releases.hashicorp.com",
	github:       "https://github.com",
	tofuIndex:    "https://get.opentofu.org/tofu/api.json",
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

// layout says where a maker's releases lie.
type layout struct {
	// index is the URL of the list of versions, which parseIndex reads.
	index      string
	parseIndex func([]byte) ([]string, error)
	// releases is the URL under which all releases lie. The paths below it have VERSION for the version.
	releases, checksums, asset string
	// key signs the checksums, in a file with their name and signatureSuffix. Not every maker has one.
	key, signatureSuffix string
}

func terraformLayout(s sites) layout {
	return layout{
		index: s.hashicorp + "/terraform/index.json", parseIndex: parseTerraformIndex,
		releases:  s.hashicorp + "/terraform",
		checksums: "/VERSION/terraform_VERSION_SHA256SUMS",
		asset:     "/VERSION/terraform_VERSION_" + platform + ".zip",
		// The suffix names the key, since older releases were first signed with another.
		key: s.hashicorpKey, signatureSuffix: ".72D7468F.sig",
	}
}

func tofuLayout(s sites) layout {
	return layout{
		index: s.tofuIndex, parseIndex: parseTofuIndex,
		releases:  s.github + "/opentofu/opentofu/releases",
		checksums: "/download/vVERSION/tofu_VERSION_SHA256SUMS",
		asset:     "/download/vVERSION/tofu_VERSION_" + platform + ".zip",
		key:       s.tofuKey, signatureSuffix: ".gpgsig",
	}
}

func terragruntLayout(s sites) layout {
	return layout{
		index: s.gitTags("gruntwork-io/terragrunt"), parseIndex: parseGitTags,
		releases:  s.github + "/gruntwork-io/terragrunt/releases",
		checksums: "/download/vVERSION/SHA256SUMS",
		asset:     "/download/vVERSION/terragrunt_" + platform,
	}
}

func (s sites) gitTags(repository string) string {
	return s.github + "/" + repository + ".git/info/refs?service=git-upload-pack"
}

func newVendor(name Name, env process.Environ, s sites) (installer, error) {
	layoutOn := name.facts().layout
	if layoutOn == nil {
		return nil, fmt.Errorf("torq cannot install %s from its maker", name)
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

func parseTerraformIndex(text []byte) ([]string, error) {
	var index struct{ Versions map[string]struct{} }
	err := json.Unmarshal(text, &index)
	isEdition := func(version string) bool { return strings.Contains(version, "+") } // such as 1.2.3+ent
	return slices.DeleteFunc(slices.Collect(maps.Keys(index.Versions)), isEdition), err
}

func parseTofuIndex(text []byte) (versions []string, err error) {
	var index struct{ Versions []struct{ ID string } }
	err = json.Unmarshal(text, &index)
	for _, v := range index.Versions {
		versions = append(versions, v.ID)
	}
	return versions, err
}

var versionTag = regexp.MustCompile(`(?m) refs/tags/v(\d[\w.-]*)$`)

// parseGitTags reads the refs that a git host advertises over HTTP.
func parseGitTags(text []byte) (versions []string, err error) {
	for _, tag := range versionTag.FindAllSubmatch(text, -1) {
		versions = append(versions, string(tag[1]))
	}
	if len(versions) == 0 {
		return nil, errors.New("it shows no version tags")
	}
	return versions, nil
}
