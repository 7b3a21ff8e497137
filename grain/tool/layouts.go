package tool

import (
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

const platform = runtime.GOOS + "_" + runtime.GOARCH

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
		index: s.gitTags("gruntwork-io/terragrunt"), parseIndex: gitTagsAfter("v"),
		releases:  s.github + "/gruntwork-io/terragrunt/releases",
		checksums: "/download/vVERSION/SHA256SUMS",
		asset:     "/download/vVERSION/terragrunt_" + platform,
	}
}

func helmLayout(s sites) layout {
	const asset = "/helm-vVERSION-" + runtime.GOOS + "-" + runtime.GOARCH + ".tar.gz"
	return layout{
		index: s.gitTags("helm/helm"), parseIndex: gitTagsAfter("v"),
		releases: s.helm, checksums: asset + ".sha256", asset: asset,
	}
}

func kubectlLayout(s sites) layout {
	const asset = "/vVERSION/bin/" + runtime.GOOS + "/" + runtime.GOARCH + "/kubectl"
	return layout{
		// The main repository advertises a ref for each of its pull requests, which takes megabytes.
		index: s.gitTags("kubernetes/kubectl"), parseIndex: gitTagsAfter("kubernetes-"),
		releases: s.kubernetes + "/release", checksums: asset + ".sha256", asset: asset,
	}
}

func (s sites) gitTags(repository string) string {
	return s.github + "/" + repository + ".git/info/refs?service=git-upload-pack"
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

// gitTagsAfter returns a reader of the refs that a git host advertises over HTTP. A version's tag starts with prefix.
func gitTagsAfter(prefix string) func([]byte) ([]string, error) {
	versionTag := regexp.MustCompile(`(?m) refs/tags/` + prefix + `(\d[\w.-]*)$`)
	return func(text []byte) (versions []string, err error) {
		for _, tag := range versionTag.FindAllSubmatch(text, -1) {
			versions = append(versions, string(tag[1]))
		}
		if len(versions) == 0 {
			return nil, errors.New("it shows no version tags")
		}
		return versions, nil
	}
}
