package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/gofrs/flock"
)

// providerVersions are those that the tests take from conda-forge. Each is unpacked, as registry.terraform.io/hashicorp/NAME.
var providerVersions = map[string]string{
	"archive": "2.8.0", "aws": "6.9.0", "helm": "3.1.2", "keycloak": "5.7.0", "kubernetes": "3.1.0",
	"null": "3.3.0", "random": "3.9.0", "template": "2.2.0", "time": "0.14.0", "tls": "4.3.0",
}

// condaPrefix returns a folder with packages from conda-forge, which is kept between test runs.
func condaPrefix(name string, args ...string) (string, error) {
	prefix := filepath.Join(filepath.Dir(toolsDir()), name)
	if err := os.MkdirAll(filepath.Dir(prefix), 0o755); err != nil {
		return "", err
	}
	lock := flock.New(prefix + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	whole := filepath.Join(prefix, "installed")
	if _, err := os.Stat(whole); err == nil {
		return prefix, nil
	} else if err := os.RemoveAll(prefix); err != nil {
		return "", err
	}
	install := exec.Command("micromamba", append([]string{"create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge"}, args...)...)
	if output, err := install.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", install, err, output)
	}
	return prefix, os.WriteFile(whole, nil, 0o644)
}

// mirrorOf returns a CLI configuration that has these providers, and under which no registry is asked.
func mirrorOf(names ...string) (string, error) {
	methods := "  filesystem_mirror { path = \"/nonexistent\" }\n"
	for i, name := range names {
		pkg := "terraform-provider-" + name
		// Its dependency is a Terraform of its own.
		prefix, err := condaPrefix(pkg+"-"+providerVersions[name], "--no-deps", pkg+"=="+providerVersions[name])
		if err != nil {
			return "", err
		} else if i == 0 {
			methods = ""
		}
		methods += fmt.Sprintf("  filesystem_mirror { path = %q }\n", filepath.Join(prefix, "plugins"))
	}
	return "provider_installation {\n" + methods + "}\n", nil
}
