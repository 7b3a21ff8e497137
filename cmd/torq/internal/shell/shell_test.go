package shell

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var environ = []string{
	"HOME=/home/u", "PATH=/usr/bin", "AWS_PROFILE=dev", "https_proxy=http://127.0.0.1:3128", "TF_VAR_x=a=b",
	"TF_WORKSPACE=staging", "OTHER_TOKEN=t", "TORQ_TOKEN=admin", "TORQ_TOOL_SOURCES=path",
}

func TestCapture(t *testing.T) {
	variables, warnings := Capture(environ, true, []string{"OTHER_TOKEN", "TORQ_TOKEN"})
	want := map[string]string{
		"PATH": "/usr/bin", "AWS_PROFILE": "dev", "https_proxy": "http://127.0.0.1:3128", "TF_VAR_x": "a=b", "OTHER_TOKEN": "t",
	}
	if diff := cmp.Diff(want, variables); diff != "" {
		t.Error(diff)
	}
	if len(warnings) != 2 || !strings.Contains(warnings[0], "TF_WORKSPACE") || !strings.Contains(warnings[1], "TORQ_TOKEN") {
		t.Errorf("warnings: %q", warnings)
	}
}

func TestATeamsServerGetsOnlyWhatIsNamed(t *testing.T) {
	variables, warnings := Capture(environ, false, []string{"OTHER_TOKEN"})
	if diff := cmp.Diff(map[string]string{"OTHER_TOKEN": "t"}, variables); diff != "" || warnings != nil {
		t.Error(diff, warnings)
	}
}

func TestLocalServerKeepsNoAccount(t *testing.T) {
	if diff := cmp.Diff([]string{"HOME=/home/u", "PATH=/usr/bin", "TORQ_TOOL_SOURCES=path"}, ForLocalServer(environ)); diff != "" {
		t.Error(diff)
	}
}

func TestRelativePathsAreAnchored(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	if err := os.WriteFile("cli.tfrc", nil, 0o644); err != nil {
		t.Fatal(err)
	}
	variables, _ := Capture([]string{
		"TF_CLI_CONFIG_FILE=cli.tfrc", "KUBECONFIG=/a:cli.tfrc", "AWS_PROFILE=cli.tfrc", "TF_VAR_OUT_DIR=cli.tfrc",
	}, true, nil)
	anchored := filepath.Join(dir, "cli.tfrc")
	want := map[string]string{
		"TF_CLI_CONFIG_FILE": anchored, "KUBECONFIG": "/a:" + anchored, "AWS_PROFILE": "cli.tfrc", "TF_VAR_OUT_DIR": "cli.tfrc",
	}
	if diff := cmp.Diff(want, variables); diff != "" {
		t.Error(diff)
	}
}
