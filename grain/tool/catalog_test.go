package tool

import (
	"os"
	"path/filepath"
	"testing"
)

func TestEachToolOnPathTellsItsVersion(t *testing.T) {
	for _, tt := range []struct {
		name               Name
		args, prints, want string
	}{
		{Helm, "version --short", "v4.2.0+conda-forge+g3e5ed4b", "4.2.0"},
		{Helm, "version --short", "WARNING: the file is readable\nv3.19.0+g3d8990f", "3.19.0"},
		{Kubectl, "version --client", "Client Version: v1.30.0-eks-036c24b\nKustomize Version: v5.0.4", "1.30.0"},
		{Kubectl, "version --client", `Client Version: version.Info{Major:"1", Minor:"26", GitVersion:"v1.26.1"}`, "1.26.1"},
		{Ansible, "--version", "ansible-playbook [core 2.20.3]\n  python version = 3.14.8", "2.20.3"},
	} {
		dir := t.TempDir()
		script := "#!/bin/sh\n[ \"$*\" = '" + tt.args + "' ] && echo '" + tt.prints + "'\n"
		must(t, os.WriteFile(filepath.Join(dir, tt.name.binary()), []byte(script), 0o755))
		expectVersion(t, open(t, "path"), Request{Name: tt.name, Environ: []string{"PATH=" + dir}}, tt.want)
	}
}
