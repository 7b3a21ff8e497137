package tool

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain/internal/process"
)

// Name is a tool that torq can run.
type Name string

// The tools.
const (
	Terraform  Name = "terraform"
	OpenTofu   Name = "opentofu"
	Terragrunt Name = "terragrunt"
	Helm       Name = "helm"
	Kubectl    Name = "kubectl"
	Ansible    Name = "ansible"
)

// facts are all that differs between tools.
type facts struct {
	name   Name
	binary string
	// tested are the versions that torq's tests run on, oldest first.
	tested []string
	// optional marks a tool that many users never need, so that nobody is told to install it.
	optional bool

	// versionArgs make the binary print its version, which versionLine finds among its warnings. Each pattern knows
	// one tool only, so that a "terraform" which is really tofu is not taken for Terraform.
	versionArgs []string
	versionLine *regexp.Regexp
	// versionEnviron has variables without which it may not start.
	versionEnviron process.Environ
	// condaHidesVersion is true if conda-forge's build does not tell its version.
	condaHidesVersion bool

	condaPackage string
	// isPrefix is true of a tool that is a whole conda environment, with its binary in bin, and not one static file.
	isPrefix bool

	// publisher names the site of the maker's releases, and layout says how they lie there. Not every tool has one.
	publisher string
	layout    func(sites) layout
}

var catalog = []facts{{
	name: Terraform, binary: "terraform", tested: []string{"1.5.7", "1.15.5"},
	versionArgs: []string{"--version"}, versionLine: regexp.MustCompile(`(?m)^Terraform v(\d\S*)`),
	condaPackage: "terraform", publisher: "HashiCorp", layout: terraformLayout,
}, {
	name: OpenTofu, binary: "tofu", tested: []string{"1.11.5"},
	versionArgs: []string{"--version"}, versionLine: regexp.MustCompile(`(?m)^OpenTofu v(\d\S*)`),
	condaPackage: "opentofu", publisher: "GitHub", layout: tofuLayout,
}, {
	name: Terragrunt, binary: "terragrunt", tested: []string{"0.67.16", "0.79.3", "0.85.1", "1.0.6"},
	versionArgs: []string{"--version"}, versionLine: regexp.MustCompile(`(?m)^terragrunt version v?(\d\S*)`),
	condaPackage: "terragrunt", condaHidesVersion: true, publisher: "GitHub", layout: terragruntLayout,
}, {
	name: Helm, binary: "helm", tested: []string{"3.19.0", "4.2.0"}, optional: true,
	// What follows a + names the build, as in v4.2.0+conda-forge+g3e5ed4b.
	versionArgs: []string{"version", "--short"}, versionLine: regexp.MustCompile(`(?m)^v(\d[^\s+]*)`),
	condaPackage: "kubernetes-helm", publisher: "get.helm.sh", layout: helmLayout,
}, {
	name: Kubectl, binary: "kubectl", tested: []string{"1.34.3"}, optional: true,
	// A cloud's build has a suffix, as in v1.30.0-eks-036c24b, and is no pre-release.
	versionArgs:  []string{"version", "--client"},
	versionLine:  regexp.MustCompile(`(?m)^Client Version: (?:.*GitVersion:")?v(\d+\.\d+\.\d+)`),
	condaPackage: "kubernetes-client", publisher: "dl.k8s.io", layout: kubectlLayout,
}, {
	name: Ansible, binary: "ansible-playbook", tested: []string{"2.20.3"}, optional: true,
	versionArgs: []string{"--version"}, versionLine: regexp.MustCompile(`(?m)^ansible-playbook \[core (\d[^\s\]]*)`),
	versionEnviron: process.Environ{"ANSIBLE_LOCAL_TEMP": "/tmp", "LC_ALL": process.UTF8Locale},
	condaPackage:   "ansible-core", isPrefix: true,
}}

// Names lists the tools.
func Names() []Name {
	names := make([]Name, len(catalog))
	for i, f := range catalog {
		names[i] = f.name
	}
	return names
}

// ParseName reads the name of a tool or of its binary, in any case.
func ParseName(s string) (Name, error) {
	var known []string
	for _, f := range catalog {
		if strings.EqualFold(s, string(f.name)) || strings.EqualFold(s, f.binary) {
			return f.name, nil
		}
		known = append(known, string(f.name))
	}
	last := len(known) - 1
	return "", fmt.Errorf("unknown tool %q; use %s or %s", s, strings.Join(known[:last], ", "), known[last])
}

// IsOptional reports whether many users never need the tool.
func (n Name) IsOptional() bool { return n.facts().optional }

func (n Name) binary() string { return n.facts().binary }

// pathIn returns the path of the binary in a version's folder.
func (n Name) pathIn(folder string) string {
	if n.facts().isPrefix {
		return filepath.Join(folder, "bin", n.binary())
	}
	return filepath.Join(folder, n.binary())
}

// facts returns the zero value for an unknown tool.
func (n Name) facts() facts {
	if i := slices.IndexFunc(catalog, func(f facts) bool { return f.name == n }); i >= 0 {
		return catalog[i]
	}
	return facts{}
}
