package providers

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/torq-env/torq/grain/internal/filetest"
	"github.com/torq-env/torq/grain/tfconfig"
	"github.com/torq-env/torq/grain/tool"
)

func TestNeeds(t *testing.T) {
	dir := filetest.WriteAll(t, t.TempDir(), map[string]string{
		"main.tf": `
			resource "cloud_thing" "it" {}
			resource "google_thing" "it" { provider = google-beta.west }
			resource "terraform_data" "it" {}
			module "near" { source = "./near" }
			terraform {
				required_providers {
					cloud = { source = "Example.test/Team/Cloud", version = ">= 1", configuration_aliases = [cloud.west] }
					null  = "~> 3.0"
				}
			}`,
		"near/main.tf.json":               `{"terraform": {"required_providers": {"c": {"source": "example.test/team/cloud", "version": "< 2"}}}}`,
		".terraform/modules/modules.json": `{"Modules": [{"Dir": "."}, {"Dir": ".terraform/modules/far"}]}`,
		".terraform/modules/far/main.tf":  `data "http" "it" {}`,
	})
	lock := "provider \"registry.opentofu.org/hashicorp/null\" { version = \"3.1.0\" }\nprovider \"registry.opentofu.org/hashicorp/dropped\" { version = \"1.0.0\" }"
	modules, err := tfconfig.FindInstalled(tfconfig.Disk{}, dir, tfconfig.OpenTofu)
	must(t, err)
	got := Needs(tool.OpenTofu, modules.Providers(), []string{`provider["example.test/team/old"].west`}, []byte(lock))
	if diff := cmp.Diff(Wanted{
		"example.test/team/cloud":                     {"< 2", ">= 1"},
		"example.test/team/old":                       nil,
		"registry.opentofu.org/hashicorp/google-beta": nil,
		"registry.opentofu.org/hashicorp/http":        nil,
		"registry.opentofu.org/hashicorp/null":        {"3.1.0"},
	}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAnEngineFromAPathHasACacheOfItsOwn(t *testing.T) {
	home := func(path, source string) string {
		return FetchRequest{Engine: tool.Tool{Path: path, Source: source}}.Cache("/caches").home
	}
	if shared := home("/tools/terraform", "conda"); shared != home("/tools/tofu", "vendor") || shared == home("/tmp/terraform", "path") {
		t.Error("only the cache's own engines are to share a cache")
	}
}
