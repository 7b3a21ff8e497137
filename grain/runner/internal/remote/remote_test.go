package remote

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/torq-env/torq/grain"
)

var quick = pace{retry: time.Millisecond, attempt: time.Minute, silence: time.Minute, linger: time.Minute, tidy: time.Minute}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got the error %v, want one with %q", err, text)
		}
	}
}

// wantExit runs a script, and returns its output.
func wantExit(t *testing.T, host Host, script string, code int) string {
	t.Helper()
	output, err := run(t, host, script)
	if exit := new(exitError); !errors.As(err, &exit) || exit.Code != code {
		t.Errorf("got %v, want exit code %d", err, code)
	}
	return output
}

// try makes one attempt, unless the options expect to wait.
func try(t *testing.T, c grain.Connection, options Options) (Host, error) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if options.Waiting == nil {
		options.Waiting = func(string) { cancel() }
	}
	if options.pace == (pace{}) {
		options.pace = quick
	}
	host, err := Dial(ctx, c, options)
	if err == nil {
		t.Cleanup(func() { host.Close() })
	}
	return host, err
}

func wantRefusal(t *testing.T, c grain.Connection, options Options, texts ...string) {
	t.Helper()
	_, err := try(t, c, options)
	wantError(t, err, texts...)
}

func dial(t *testing.T, c grain.Connection, options Options) Host {
	t.Helper()
	host, err := try(t, c, options)
	must(t, err)
	return host
}

func run(t *testing.T, host Host, script string) (string, error) {
	var output bytes.Buffer
	err := host.Run(t.Context(), []byte(script), &output, &output)
	return output.String(), err
}

func wantOutput(t *testing.T, host Host, script, want string) {
	t.Helper()
	if got, err := run(t, host, script); err != nil || got != want {
		t.Errorf("%.60q gave %.300q, %v; want %.300q", script, got, err, want)
	}
}

// onOutput acts when a script has started.
type onOutput func()

func (do onOutput) Write(p []byte) (int, error) {
	do()
	return len(p), nil
}

// eventually polls. Its timeout only ends a test that has failed anyway.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came true that %s", what)
		}
	}
}

// tree gives the content of the files below a folder, and "/" for an empty folder.
func tree(t *testing.T, root string) map[string]string {
	found := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(root), ".", func(name string, e fs.DirEntry, err error) error {
		if content, unread := os.ReadFile(filepath.Join(root, name)); unread == nil {
			found[name] = string(content)
		} else if children, _ := os.ReadDir(filepath.Join(root, name)); len(children) == 0 && name != "." {
			found[name] = "/"
		}
		return err
	}))
	return found
}

func checkUploads(t *testing.T, host Host, home string) {
	site := filepath.Join(t.TempDir(), "site")
	large := strings.Repeat("0123456789\x00\xff\r\n", 100_000)
	must(t, errors.Join(os.MkdirAll(site+"/empty", 0o750), os.WriteFile(site+"/run", []byte("new"), 0o750),
		os.WriteFile(site+"/it's $é", nil, 0o600), os.WriteFile(site+"/../large", []byte(large), 0o644),
		os.WriteFile(home+"/old", []byte("older"), 0o644)))
	for _, upload := range [][2]string{
		{site, home + "/a/b"}, {site + "/", "~/c"}, {site + "/run", "old"}, {site + "/run", "a"}, {site + "/../large", "-d/e/"},
	} {
		must(t, host.Upload(t.Context(), upload[0], upload[1]))
	}
	wantError(t, host.Upload(t.Context(), site+"/run", "old/below/"), "old")
	want := map[string]string{
		"a/b/site/run": "new", "a/b/site/it's $é": "", "a/b/site/empty": "/", "c/run": "new", "c/it's $é": "", "c/empty": "/",
		"old": "new", "a/run": "new", "-d/e/large": large,
	}
	if diff := cmp.Diff(want, tree(t, home)); diff != "" {
		t.Errorf("%.2000s", diff)
	}
	_, hasModes := host.(*sshHost)
	for name, mode := range map[string]fs.FileMode{"old": 0o750, "c/it's $é": 0o600, "c/empty": 0o750} {
		if info, err := os.Stat(filepath.Join(home, name)); hasModes && (err != nil || info.Mode().Perm() != mode) {
			t.Errorf("%s does not have the mode %v: %v", name, mode, err)
		}
	}
}

func TestMistakesAreNotRetried(t *testing.T) {
	for want, c := range map[string]grain.Connection{
		"needs `private-key`, `password`": {},
		"`private-key` must be the text":  {PrivateKey: "~/.ssh/id_rsa"},
		"`certificate` must be the text":  {Password: "x", Certificate: "x"},
		"`host-key` must be a public key": {Password: "x", HostKey: "x"},
		"`bastion-private-key` must be":   {Password: "x", BastionHost: "127.0.0.1", BastionPrivateKey: "x"},
		"SSH_AUTH_SOCK is not set":        {Agent: true},
		"ssh or winrm":                    {Type: "telnet"},
		"need `https: true`":              {Type: grain.WinRM, CACert: "x"},
		"`cacert` must be the text":       {Type: grain.WinRM, HTTPS: true, CACert: "x"},
		"`script-path` cannot hold":       {Type: grain.WinRM, ScriptPath: `%TEMP%\x`},
	} {
		c.Host, c.Port = "127.0.0.1", -1
		wantRefusal(t, c, Options{}, want)
	}
}

func wantLost(t *testing.T, host Host, script string, breakLine func()) {
	t.Helper()
	if err := host.Run(t.Context(), []byte(script), onOutput(breakLine), io.Discard); !errors.Is(err, errLost) {
		t.Errorf("got %v, want a lost connection", err)
	}
}

func wantCancel(t *testing.T, host Host, script string) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := host.Run(ctx, []byte(script), onOutput(cancel), io.Discard); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want a cancel", err)
	}
}
