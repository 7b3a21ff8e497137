package e2e

import (
	"fmt"
	"path/filepath"

	"github.com/torq-env/torq/grain/tool/tooltest"
)

// providerVersions are those that the tests take from conda-forge. Each is unpacked, as registry.terraform.io/hashicorp/NAME.
var providerVersions = map[string]string{
	"archive": "2.8.0", "aws": "6.9.0", "helm": "3.1.2", "keycloak": "5.7.0", "kubernetes": "3.1.0",
	"local": "2.9.0", "null": "3.3.0", "random": "3.9.0", "template": "2.2.0", "time": "0.14.0", "tls": "4.3.0",
}

func installProvider(name string) (prefix string, err error) {
	pkg, version := "terraform-provider-"+name, providerVersions[name]
	// It depends on a Terraform that the tests do not use.
	return tooltest.Conda(pkg+"-"+version, "--no-deps", pkg+"=="+version)
}

// mirrorOf returns a CLI configuration that has these providers, and under which no registry is asked.
func mirrorOf(names ...string) (string, error) {
	methods := "  filesystem_mirror { path = \"/nonexistent\" }\n"
	for i, name := range names {
		prefix, err := installProvider(name)
		if err != nil {
			return "", err
		} else if i == 0 {
			methods = ""
		}
		methods += fmt.Sprintf("  filesystem_mirror { path = %q }\n", filepath.Join(prefix, "plugins"))
	}
	return "provider_installation {\n" + methods + "}\n", nil
}
