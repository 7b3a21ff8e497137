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

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestCapture(t *testing.T) {
	variables, warnings := Capture(environ, true, []string{"TORQ_TOKEN"})
	want := map[string]string{
		"HOME": "/home/u", "PATH": "/usr/bin", "AWS_PROFILE": "dev", "https_proxy": "http://127.0.0.1:3128", "TF_VAR_x": "a=b", "OTHER_TOKEN": "t",
	}
	same(t, want, variables)
	if len(warnings) != 2 || !strings.Contains(warnings[0], "TF_WORKSPACE") || !strings.Contains(warnings[1], "TORQ_TOKEN") {
		t.Errorf("warnings: %q", warnings)
	}
}

func TestATeamsServerGetsOnlyWhatIsNamed(t *testing.T) {
	variables, warnings := Capture(environ, false, []string{"OTHER_TOKEN"})
	same(t, map[string]string{"OTHER_TOKEN": "t"}, variables)
	same(t, nil, warnings)
}

func TestLocalServerKeepsNoAccount(t *testing.T) {
	same(t, []string{"HOME=/home/u", "PATH=/usr/bin", "TORQ_TOOL_SOURCES=path"}, ForLocalServer(environ))
}

func TestRelativePathsAreAnchored(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	if err := os.WriteFile("cli.tfrc", nil, 0o644); err != nil {
		t.Fatal(err)
	}
	variables, _ := Capture([]string{
		"TF_CLI_CONFIG_FILE=cli.tfrc", "KUBECONFIG=/a:cli.tfrc", "AWS_PROFILE=cli.tfrc", "TF_VAR_OUT_DIR=cli.tfrc",
		"SSL_CERT_FILE=cli.tfrc", "KUBE_CONFIG_PATH=cli.tfrc", "BUILD_DIR=cli.tfrc",
	}, true, nil)
	anchored := filepath.Join(dir, "cli.tfrc")
	want := map[string]string{
		"TF_CLI_CONFIG_FILE": anchored, "KUBECONFIG": "/a:" + anchored, "AWS_PROFILE": "cli.tfrc", "TF_VAR_OUT_DIR": "cli.tfrc",
		"SSL_CERT_FILE": anchored, "KUBE_CONFIG_PATH": anchored, "BUILD_DIR": "cli.tfrc",
	}
	same(t, want, variables)
}

func TestWhatIsTrueOnlyOfThisMomentStaysBehindUnlessNamed(t *testing.T) {
	variables, warnings := Capture([]string{
		"PWD=/a", "OLDPWD=/b", "SHLVL=2", "_=/usr/bin/torq", "BASH_FUNC_cd%%=() { :; }", "SHELLOPTS=xtrace", "TERM=xterm", "TMPDIR=/job",
		"GIT_DIR=.git", "GIT_INDEX_FILE=.git/index", "GIT_CONFIG_COUNT=0", "GIT_SSH_COMMAND=ssh -4", "TORQ_HOME=/t", "TORQ_TOKEN=t",
	}, true, []string{"TERM"})
	want := map[string]string{"GIT_CONFIG_COUNT": "0", "GIT_SSH_COMMAND": "ssh -4", "TERM": "xterm"}
	same(t, want, variables)
	same(t, nil, warnings)
}

func TestAValueThatCannotTravelIsDropped(t *testing.T) {
	variables, warnings := Capture([]string{"LATIN=caf\xe9", "HUGE=" + strings.Repeat("x", 128<<10), "EMPTY="}, true, nil)
	want := []string{"your shell's LATIN is dropped; it is not UTF-8 text", "your shell's HUGE is dropped; it is over 128 KiB"}
	same(t, want, warnings)
	same(t, map[string]string{"EMPTY": ""}, variables)
}

func TestNotable(t *testing.T) {
	got := AccountNames([]string{"PATH", "KUBE_CTX", "EDITOR", "CLOUDFLARE_API_TOKEN", "LS_COLORS", "AWS_PROFILE"})
	same(t, []string{"AWS_PROFILE", "CLOUDFLARE_API_TOKEN", "KUBE_CTX"}, got)
}
