package tool

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	goversion "github.com/hashicorp/go-version"
)

const platform = runtime.GOOS + "_" + runtime.GOARCH

// github is a repository whose releases carry a file of SHA-256 checksums. Nothing here uses
// GitHub's API, whose hourly limit a shared address soon reaches.
type github struct {
	web  downloader
	repo string
}

func (g github) where() string { return g.repo + "/releases" }

// download saves the binary in a release's asset as to, checked against the release's checksums.
func (g github) download(ctx context.Context, v *goversion.Version, sums, asset, to string, progress func(done, total int64)) error {
	release := fmt.Sprintf("%s/releases/download/v%s/", g.repo, v)
	var list strings.Builder
	if err := g.web.copy(ctx, &list, release+sums); err != nil {
		return err
	}
	return g.web.save(ctx, release+asset, list.String(), to, progress)
}

type tofuReleases struct {
	github
	index string
}

func (t tofuReleases) list(ctx context.Context) ([]string, error) {
	var text bytes.Buffer
	if err := t.web.copy(ctx, &text, t.index); err != nil {
		return nil, err
	}
	var index struct {
		Versions []struct{ ID string }
	}
	if err := json.Unmarshal(text.Bytes(), &index); err != nil {
		return nil, fmt.Errorf("read %s: %w", t.index, err)
	}
	var versions []string
	for _, v := range index.Versions {
		versions = append(versions, v.ID)
	}
	return versions, nil
}

func (t tofuReleases) fetch(ctx context.Context, v *goversion.Version, dir string, progress func(done, total int64)) error {
	sums, asset := fmt.Sprintf("tofu_%s_SHA256SUMS", v), fmt.Sprintf("tofu_%s_%s.zip", v, platform)
	return t.download(ctx, v, sums, asset, filepath.Join(dir, OpenTofu.binary()), progress)
}

type terragruntReleases struct {
	github
}

var versionTag = regexp.MustCompile(`(?m) refs/tags/v(\d[\w.-]*)$`)

// list reads the repository's tags as git's HTTP protocol advertises them, all in one reply.
func (t terragruntReleases) list(ctx context.Context) ([]string, error) {
	var refs strings.Builder
	if err := t.web.copy(ctx, &refs, t.repo+".git/info/refs?service=git-upload-pack"); err != nil {
		return nil, err
	}
	var versions []string
	for _, tag := range versionTag.FindAllStringSubmatch(refs.String(), -1) {
		versions = append(versions, tag[1])
	}
	if len(versions) == 0 {
		return nil, fmt.Errorf("%s.git shows no version tags", t.repo)
	}
	return versions, nil
}

func (t terragruntReleases) fetch(ctx context.Context, v *goversion.Version, dir string, progress func(done, total int64)) error {
	return t.download(ctx, v, "SHA256SUMS", "terragrunt_"+platform, filepath.Join(dir, Terragrunt.binary()), progress)
}
