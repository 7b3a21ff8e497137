package tool

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open returns a new cache that knows no vendor's address.
func open(t *testing.T, sources string) *Cache {
	t.Helper()
	c, err := Open(t.TempDir(), sources)
	must(t, err)
	c.sites = sites{stallTimeout: vendorSites.stallTimeout}
	return c
}

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("want an error with %q, got: %v", part, err)
		}
	}
}

// expectContents checks what a folder holds, lock files aside.
func expectContents(t *testing.T, dir string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	var got []string
	for _, e := range entries {
		if filepath.Ext(e.Name()) != ".lock" {
			got = append(got, e.Name())
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s holds %q, want %q", dir, got, want)
	}
}

func TestParseName(t *testing.T) {
	for text, want := range map[string]Name{"terraform": Terraform, "tofu": OpenTofu, "OpenTofu": OpenTofu, "terragrunt": Terragrunt} {
		if got, err := ParseName(text); got != want || err != nil {
			t.Errorf("ParseName(%s) = %s, %v", text, got, err)
		}
	}
	_, err := ParseName("pulumi")
	expectError(t, err, `"pulumi"`, "use terraform, opentofu, terragrunt, helm")
}

func TestOpen(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CACHE_HOME", "")
	base, err := os.UserCacheDir()
	must(t, err)
	c, err := Open("", "")
	must(t, err)
	if c.Dir() != filepath.Join(base, "torq", "tools") || !slices.Equal(c.sources, []string{"path", "conda", "vendor"}) {
		t.Errorf("defaults: %s, %q", c.Dir(), c.sources)
	}
	if tools, err := c.Installed([]string{}); err != nil || len(tools) > 0 {
		t.Errorf("Installed = %v, %v", tools, err)
	}
	expectContents(t, home)

	_, err = Open("", "path, brew")
	expectError(t, err, `"brew"`, "TORQ_TOOL_SOURCES", "path, conda and vendor")
}

func TestSatisfies(t *testing.T) {
	for _, tt := range []struct {
		version     string
		constraints []string
		want        bool
	}{
		{"1.9.8", nil, true},
		{"1.9.8", []string{"", "v1.9.8", "= 1.9.8"}, true},
		{"1.9.8", []string{"1.9"}, false},
		{"v1.9.8", []string{">= 1.5, < 2", "~> 1.9.0"}, true},
		{"1.10.0", []string{">= 1.5", "~> 1.9.0"}, false},
		{"1.9.8", []string{"!= 1.9.8"}, false},
		{"1.10.0-rc1", []string{"1.10.0-rc1", ">= 1.5"}, true},
		{"1.12.6", []string{"1.5.7 || >= 1.12"}, true},
		{"1.5.7", []string{">= 1.5, < 1.6 || >= 1.12"}, true},
		{"1.11.5", []string{">= 1.5, < 1.6 || >= 1.12"}, false},
		{"1.12.6", []string{"1.5.7 || >= 1.12", "< 1.12"}, false},
		{"1.10.0-rc1", []string{"1.10.0"}, false},
		{"1.10.0-rc1", []string{">= 1.10.0-rc2"}, false},
	} {
		if got, err := Satisfies(tt.version, tt.constraints...); got != tt.want || err != nil {
			t.Errorf("Satisfies(%s, %q) = %v, %v", tt.version, tt.constraints, got, err)
		}
	}
	for _, bad := range []string{"latest", "1.9.8,", ">=", "../1.9.8", "1.x"} {
		_, err := Satisfies("1.9.8", bad)
		expectError(t, err, bad, "is not a version or a constraint")
	}
	_, err := Satisfies("latest", "1.9.8")
	expectError(t, err, `"latest" is not a version`)
}

func TestProgressString(t *testing.T) {
	for want, p := range map[string]Progress{
		"waiting for another install of terraform":    {Name: Terraform},
		"installing terraform 1.9.8 from conda-forge": {Terraform, "1.9.8", "conda", 0, 0},
		"installing opentofu 1.9.1 from GitHub":       {OpenTofu, "1.9.1", "vendor", 0, 0},
		"downloading terraform 1.9.8: 45% of 26 MB":   {Terraform, "1.9.8", "vendor", 11_700_000, 26_000_000},
		"downloading terraform 1.9.8: 12 MB":          {Terraform, "1.9.8", "vendor", 11_700_000, 0},
	} {
		if got := p.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
