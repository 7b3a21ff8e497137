package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/torq-env/torq/cmd/torq/internal/home"
)

// team is a server with no built-in agent, and agents, each a process with a home of its own. It
// keeps all that they say, and the arguments of all that they start.
type team struct {
	t          *testing.T
	work       string
	environ    []string
	home       home.Home
	url, admin string
	processes  []*exec.Cmd
	replies    bytes.Buffer

	mu       sync.Mutex
	commands map[string]bool
	roots    []int
}

func newTeam(t *testing.T) *team {
	t.Parallel()
	prepare(t)
	team := &team{t: t, work: t.TempDir(), commands: map[string]bool{}}
	var err error
	team.environ, err = setUpWorkDir(team.work)
	must(team.t, err)
	team.home = home.Home(filepath.Join(team.work, ".torq"))
	t.Cleanup(team.stop)
	team.start("server", nil, "server", "--no-agent", "--listen", "127.0.0.1:0", "--log-level", "debug")
	eventually(func() bool {
		address, err := team.home.Address()
		team.url, team.admin = address.URL, address.Token
		return err == nil
	})
	go func() {
		for poll := time.Tick(20 * time.Millisecond); t.Context().Err() == nil; <-poll {
			team.recordArguments()
		}
	}()
	return team
}

func (team *team) command(variables []string, args ...string) *exec.Cmd {
	cmd := exec.Command(torqBinary(), args...)
	cmd.Dir, cmd.Env = team.work, slices.Concat(team.environ, variables)
	return cmd
}

func (team *team) start(name string, variables []string, args ...string) {
	team.t.Helper()
	log, err := os.Create(filepath.Join(team.work, name+".log"))
	must(team.t, err)
	defer log.Close()
	cmd := team.command(variables, args...)
	cmd.Stdout, cmd.Stderr = log, log
	must(team.t, cmd.Start())
	team.mu.Lock()
	defer team.mu.Unlock()
	team.processes, team.roots = append(team.processes, cmd), append(team.roots, cmd.Process.Pid)
}

// startAgent returns the agent's token.
func (team *team) startAgent(name string, flags ...string) string {
	team.t.Helper()
	token := team.newToken(append([]string{"agent", "create", name}, flags...)...)
	team.start(name, []string{"TORQ_URL=" + team.url, "TORQ_TOKEN=" + token, "TORQ_HOME=" + filepath.Join(team.work, "."+name), "AGENT=" + name},
		append([]string{"agent", "run", "--name", name, "--log-format", "json", "--log-level", "debug"}, flags...)...)
	return token
}

// stop drains the agents, and then the server.
func (team *team) stop() {
	releaseHolds(team.work)
	for _, cmd := range slices.Backward(team.processes) {
		if err := errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()); err != nil {
			team.t.Errorf("%s did not stop cleanly: %v", cmd.Args[1], err)
		}
	}
	team.processes = nil
}

func (team *team) asAdmin(stdin string, args ...string) string {
	team.t.Helper()
	cmd := team.command([]string{"TORQ_URL=" + team.url, "TORQ_TOKEN=" + team.admin}, args...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	stdout, err := cmd.Output()
	if team.replies.Write(stderr.Bytes()); err != nil {
		team.t.Fatalf("torq %s: %v\n%s", args, err, &stderr)
	}
	return string(stdout)
}

func (team *team) torq(stdin string, args ...string) string {
	team.t.Helper()
	stdout := team.asAdmin(stdin, args...)
	team.replies.WriteString(stdout)
	return stdout
}

// newToken runs a command whose whole purpose is to print a secret.
func (team *team) newToken(args ...string) string {
	team.t.Helper()
	return strings.TrimSpace(team.asAdmin("", args...))
}

// call takes a path within the default space.
func (team *team) call(token, method, path, body string, status int) []byte {
	team.t.Helper()
	request, err := http.NewRequestWithContext(team.t.Context(), method, team.url+"/api/v1/spaces/default"+path, strings.NewReader(body))
	must(team.t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	must(team.t, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if team.replies.Write(reply); err != nil || response.StatusCode != status {
		team.t.Fatalf("%s %s: %s %s %v", method, path, response.Status, reply, err)
	}
	return reply
}

// recordArguments walks down from the team's processes.
func (team *team) recordArguments() {
	team.mu.Lock()
	defer team.mu.Unlock()
	for queue := slices.Clone(team.roots); len(queue) > 0; queue = queue[1:] {
		command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", queue[0]))
		team.commands[string(command)] = true
		lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", queue[0]))
		for _, list := range lists {
			children, _ := os.ReadFile(list)
			for child := range strings.FieldsSeq(string(children)) {
				pid, _ := strconv.Atoi(child)
				queue = append(queue, pid)
			}
		}
	}
}

func (team *team) arguments() (all string) {
	team.mu.Lock()
	defer team.mu.Unlock()
	for command := range team.commands {
		all += command + "\n"
	}
	return all
}

// everythingWritten is every reply, every argument and every file, by where it was.
func (team *team) everythingWritten() map[string][]byte {
	team.t.Helper()
	traces := map[string][]byte{"a reply": team.replies.Bytes(), "a process's arguments": []byte(team.arguments())}
	must(team.t, filepath.WalkDir(team.work, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			traces[path], err = os.ReadFile(path)
		}
		return err
	}))
	return traces
}
