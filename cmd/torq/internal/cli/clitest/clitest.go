// Package clitest runs commands in the test's own process, for cases that need no real server or tool.
package clitest

import (
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/shell"

	"github.com/torq-env/torq/cmd/torq/internal/cli"
)

// Case is a command line, quoted as for a shell, and what must come of it.
type Case struct {
	Args   string
	Status int
	// Stdout and Stderr are regular expressions.
	Stdout, Stderr string
}

// Empty matches only an empty stream.
const Empty = `\A\z`

// Exactly matches only this text.
func Exactly(text string) string { return `\A` + regexp.QuoteMeta(text) + `\z` }

// Builder makes a command.
type Builder func(*cli.App) *cobra.Command

// Root returns a torq that has only these commands.
func Root(commands ...Builder) Builder {
	return func(a *cli.App) *cobra.Command {
		root := cli.Group("torq", "", "")
		a.AddGlobalFlags(root.PersistentFlags())
		for _, build := range commands {
			root.AddCommand(build(a))
		}
		return root
	}
}

// Isolate hides the user's settings. TORQ_HOME cannot be made, so a command that wants a local server fails.
func Isolate(t *testing.T) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "TORQ_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("TORQ_HOME", filepath.Join(os.DevNull, "home"))
}

// Serve is Isolate with a server at TORQ_URL. It has a JSON reply for each "METHOD /path" below the default space, and
// any other request fails the test.
func Serve(t *testing.T, replies map[string]string) {
	Isolate(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply, known := replies[r.Method+" "+strings.TrimPrefix(r.URL.Path, "/api/v1/spaces/default")]
		if !known {
			t.Errorf("the server got %s %s", r.Method, r.URL)
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, reply)
	}))
	t.Cleanup(server.Close)
	t.Setenv("TORQ_URL", server.URL)
}

// Run runs the cases in order. Call Isolate or Serve first.
func Run(t *testing.T, root Builder, cases []Case) {
	t.Helper()
	for _, c := range cases {
		args, err := shell.Fields(c.Args, nil)
		if err != nil {
			t.Fatal(err)
		}
		stdout, stderr := tempFile(t), tempFile(t)
		a := cli.New(stdout, stderr)
		cmd := root(a)
		cmd.SetOut(stdout)
		status := a.Run(t.Context(), cmd, args)
		out, _ := os.ReadFile(stdout.Name())
		log, _ := os.ReadFile(stderr.Name())
		if status != c.Status || !matches(c.Stdout, out) || !matches(c.Stderr, log) {
			t.Errorf("want %+v\ngot the status %d, stdout:\n%s\nstderr:\n%s", c, status, out, log)
		}
	}
}

func matches(pattern string, text []byte) bool {
	return regexp.MustCompile("(?m)" + pattern).Match(text)
}

func tempFile(t *testing.T) *os.File {
	file, err := os.CreateTemp(t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return file
}

// Repository makes a repository from a txtar archive.
func Repository(t *testing.T, layout string) string {
	t.Helper()
	files, root := fstest.MapFS{"blueprints": {Mode: fs.ModeDir}}, t.TempDir()
	for _, file := range txtar.Parse([]byte(layout)).Files {
		files[file.Name] = &fstest.MapFile{Data: file.Data}
	}
	if err := os.CopyFS(root, files); err != nil {
		t.Fatal(err)
	}
	return root
}
