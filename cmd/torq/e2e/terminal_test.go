package e2e

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"

	"github.com/torq-env/torq/cmd/torq/internal/home"
)

const askingBlueprint = `spec_version: 2
inputs:
  name: {description: What to call it, pattern: '^[a-z]+$'}
  password: {sensitive: true}
  size: {allowed-values: [small, large]}
grains:
  thing:
    kind: terraform
    tf-version: 1.15.5
    spec:
      source: {path: modules/thing}
      auto-approve: false
      inputs: {name: << .inputs.name >>-<< .inputs.size >>, content: << .inputs.password >>}
`

// terminal is a user's shell, with torq on a pseudo-terminal.
type terminal struct {
	t       *testing.T
	work    string
	environ []string
	cmd     *exec.Cmd
	keys    *os.File

	mu sync.Mutex
	// shown is all that was written, of which expect has consumed the plain text up to read.
	shown strings.Builder
	read  int
}

func newTerminal(t *testing.T) *terminal {
	t.Parallel()
	prepare(t)
	work := t.TempDir()
	environ, err := setUpWorkDir(work)
	must(t, err)
	t.Cleanup(func() { stopServer(work) })
	term := &terminal{t: t, work: work, environ: append(environ, "TERM=xterm-256color")}
	term.addBlueprint("ask.yaml", askingBlueprint)
	return term
}

func (term *terminal) addBlueprint(name, text string) {
	must(term.t, os.WriteFile(filepath.Join(term.work, "blueprints", name), []byte(text), 0o644))
}

func (term *terminal) torq(args ...string) *exec.Cmd {
	cmd := exec.Command(torqBinary(), args...)
	cmd.Dir, cmd.Env = term.work, term.environ
	return cmd
}

// run runs a command that must succeed, away from the terminal, and returns its stdout.
func (term *terminal) run(args ...string) string {
	term.t.Helper()
	var stderr strings.Builder
	cmd := term.torq(args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		term.t.Fatalf("torq %s: %v\n%s", args, err, &stderr)
	}
	return strings.TrimSpace(string(stdout))
}

func (term *terminal) start(args ...string) {
	cmd := term.torq(args...)
	keys, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 120})
	must(term.t, err)
	term.cmd, term.keys = cmd, keys
	term.t.Cleanup(func() { _, _ = cmd.Process.Kill(), keys.Close() })
	go io.Copy(term, keys) //nolint:errcheck // ends with an error when torq exits
}

func (term *terminal) Write(p []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.shown.Write(p)
}

func (term *terminal) raw() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.shown.String()
}

// expect waits for text after all that was expected before, and then types keys.
func (term *terminal) expect(text, keys string) {
	term.t.Helper()
	if !eventually(func() bool {
		at := strings.Index(ansi.Strip(term.raw())[term.read:], text)
		if at >= 0 {
			term.read += at + len(text)
		}
		return at >= 0
	}) {
		term.t.Fatalf("%q never appeared in:\n%s", text, ansi.Strip(term.raw()))
	}
	if keys != "" {
		_, err := term.keys.WriteString(keys)
		must(term.t, err)
	}
}

func (term *terminal) exits(status int) {
	term.t.Helper()
	if _ = term.cmd.Wait(); term.cmd.ProcessState.ExitCode() != status {
		term.t.Fatalf("want exit status %d, got %s after:\n%s", status, term.cmd.ProcessState, ansi.Strip(term.raw()))
	}
}

func TestTerminalAsksForInputsAndAtTheGate(t *testing.T) {
	term := newTerminal(t)
	term.start("env", "start", "blueprints/ask.yaml", "-i", "name=asked", "-i", "size=large")
	term.expect("password", ansi.BracketedPasteStart+"open-sesame\rsecond line\r"+ansi.BracketedPasteEnd+"\r")
	term.expect("1 to create", "")
	term.expect("Apply this plan?", "what\n")
	term.expect("Apply this plan?", "y\n")
	term.expect("✓ thing", "")
	term.expect("is active", "")
	term.exits(0)
	if got := readCloud(term.work, "asked-large"); got != "open-sesame\nsecond line" {
		t.Errorf("the grain got %q", got)
	}
	if strings.Contains(term.raw(), "open-sesame") {
		t.Error("the sensitive input was shown")
	}
	if !strings.Contains(term.raw(), ansi.EraseScreenBelow) {
		t.Error("progress was never drawn again in place")
	}
}

func TestTerminalAsksBeforeAUsersTokensAreRevoked(t *testing.T) {
	term := newTerminal(t)
	withPassword := func(args ...string) {
		cmd := term.torq(args...)
		cmd.Stdin = strings.NewReader("open-sesame\n")
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
	}
	withPassword("user", "create", "dana", "--role", "admin")
	server, err := home.Home(filepath.Join(term.work, ".torq")).Address()
	must(t, err)
	withPassword("login", server.URL, "--user", "dana")
	term.run("token", "create", "deploy-bot", "--role", "member")
	term.run("logout")
	for status, answer := range slices.Backward([]string{"y", "n"}) {
		term.start("user", "remove", "dana")
		term.expect("deploy-bot", "")
		term.expect("Go on?", answer+"\n")
		term.exits(status)
		if kept := strings.Contains(term.run("token", "list"), "deploy-bot"); kept != (answer == "n") {
			t.Errorf("after %s, the token is kept: %t", answer, kept)
		}
	}
}

func TestTerminalOffersAllowedValuesAndTakesARejection(t *testing.T) {
	term := newTerminal(t)
	term.start("env", "start", "blueprints/ask.yaml", "-i", "name=asked", "-i", "password=open-sesame")
	term.expect("large", "j\r")
	term.expect(`"asked-large"`, "")
	term.expect("Apply this plan?", "n\n")
	term.expect("rejected", "")
	term.exits(1)
	if got := readCloud(term.work, "journal"); got != "" {
		t.Errorf("a rejected plan was applied: %s", got)
	}
}

func TestTerminalInterruptStopsFollowingButNotTheWork(t *testing.T) {
	term := newTerminal(t)
	term.start("env", "start", "blueprints/one.yaml", "-n", "demo", "-i", "auto=false")
	term.expect("Apply this plan?", "\x03")
	term.expect("The work goes on", "")
	term.exits(130)

	// The question is withdrawn when somebody else answers it.
	term.start("env", "wait", "demo")
	term.expect("Apply this plan?", "")
	term.run("env", "approve", "demo", "thing")
	term.expect("no longer waits", "")
	term.expect("is active", "")
	term.exits(0)
}

func TestTerminalAsksOneApprovalAfterAnother(t *testing.T) {
	term := newTerminal(t)
	const twice = `{spec_version: 2, grains: {a: {kind: shell, approvals: [{name: one}, {name: two}], spec: {activities: {deploy: {commands: [ls]}}}}}}`
	term.addBlueprint("twice.yaml", twice)
	term.start("env", "start", "blueprints/twice.yaml")
	term.expect("Start a?", "y\n")
	term.expect("Approval: two", "")
	term.expect("Start a?", "n\n")
	term.expect("rejected", "")
	term.exits(1)
}

func TestTerminalAsksNobodyWhoMayNotApprove(t *testing.T) {
	term := newTerminal(t)
	const gated = `{spec_version: 2, grains: {a: {kind: shell, approvals: [{name: one}], spec: {activities: {deploy: {commands: [ls]}}}}}}`
	term.addBlueprint("gated.yaml", gated)
	term.run("env", "start", "blueprints/gated.yaml", "-n", "demo", "--detach")
	term.start("env", "wait", "demo", "--token", term.run("token", "create", "mia", "--role", "member"))
	term.expect("Somebody else must approve this: approving needs the role developer", "")
	term.expect("env approve demo a --digest", "")
	term.run("env", "approve", "demo", "a")
	term.expect("is active", "")
	term.exits(0)
	if strings.Contains(term.raw(), "Start a?") {
		t.Error("a member was asked")
	}
}
