package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

// supervisor takes a script's path, folder and size, and then its interpreter if it names one. It
// reads the script from its input, and afterwards takes the end of that input as the order to stop.
// So a lost connection stops the script and removes it, just as a cancel does, on servers that pass
// on no signals too. The script is given to its interpreter, since /tmp may be mounted noexec.
const supervisor = `
file=$1 folder=$2 size=$3 stopped=; shift 3;
trap 'rm -f "$file"' EXIT; trap : HUP TERM PIPE; trap stopped=1 USR1;
(umask 077; set -C; mkdir -p "$folder" && rm -f "$file" &&
	{ head -c "$size" 2>/dev/null || dd bs=1 count="$size" 2>/dev/null; } >"$file" && [ $(wc -c <"$file") -eq "$size" ]) ||
	{ echo "torq: cannot write the script to $folder; choose another script-path" >&2; exit 126; };
[ $# -gt 0 ] || set -- "$(command -v bash || echo sh)";
exec 3<&0 </dev/null;
{ trap '' HUP TERM; read -r end <&3; rm -f "$file"; kill -USR1 $$; kill -TERM -$$; sleep 5; kill -KILL -$$; } >/dev/null 2>&1 &
watcher=$!;
"$@" "$file" 3<&-; code=$?;
exec 2>/dev/null;
[ -n "$stopped" ] || kill -KILL $watcher;
exit $code`

func (h *sshHost) Run(ctx context.Context, script []byte, stdout, stderr io.Writer) error {
	defer h.guard(ctx)()
	if len(script) == 0 {
		script = []byte("\n") // not every head takes a size of 0
	}
	file := scriptPath(h.scriptPath)
	arguments := append([]string{file, path.Dir(file), strconv.Itoa(len(script))}, interpreter(script)...)
	return h.execute(ctx, shellCommand(supervisor, arguments...), bytes.NewReader(script), stdout, stderr)
}

// interpreter reads a shebang as Linux does: a program, and at most one argument.
func interpreter(script []byte) []string {
	first, _, _ := bytes.Cut(script, []byte("\n"))
	line, found := strings.CutPrefix(string(first), "#!")
	if line = strings.TrimSpace(line); !found || line == "" {
		return nil
	}
	if i := strings.IndexAny(line, " \t"); i >= 0 {
		return []string{line[:i], strings.TrimSpace(line[i:])}
	}
	return []string{line}
}

// shellCommand is on one line, which login shells such as csh need.
func shellCommand(program string, arguments ...string) string {
	command := "exec sh -c"
	for _, word := range append([]string{strings.Join(strings.Fields(program), " "), "torq"}, arguments...) {
		command += " '" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return command
}

// execute leaves the command's input open until the context ends or the input cannot be read. It
// does without ssh.Session, whose Wait lasts for as long as any child holds the output.
func (h *sshHost) execute(ctx context.Context, command string, input io.Reader, stdout, stderr io.Writer) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	channel, requests, err := h.client.OpenChannel("session", nil)
	if refusal := new(ssh.OpenChannelError); errors.As(err, &refusal) {
		return fmt.Errorf("the host refuses a session: %w", err)
	} else if err != nil {
		return h.lost()
	}
	defer channel.Close()
	exit := make(chan error, 1)
	go awaitExit(requests, exit)
	if started, err := channel.SendRequest("exec", true, ssh.Marshal(struct{ Command string }{command})); err != nil {
		return h.lost()
	} else if !started {
		return errors.New("the host does not let this user run commands")
	}

	go func() {
		if _, err := io.Copy(channel, input); err != nil {
			_ = channel.CloseWrite()
		}
	}()
	defer context.AfterFunc(ctx, func() { _ = channel.CloseWrite() })()
	var copying sync.WaitGroup
	var turn sync.Mutex
	var stdoutErr, stderrErr error
	copying.Go(func() { stdoutErr = drain(stdout, channel, &turn) })
	copying.Go(func() { stderrErr = drain(stderr, channel.Stderr(), &turn) })

	outcome, exited := <-exit
	defer time.AfterFunc(h.pace.linger, func() { channel.Close() }).Stop()
	copying.Wait()
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case !exited:
		return h.lost()
	case outcome != nil:
		return outcome
	}
	return errors.Join(stdoutErr, stderrErr)
}

// awaitExit sends how the command ended, or closes exit if the host never says.
func awaitExit(requests <-chan *ssh.Request, exit chan<- error) {
	defer close(exit)
	var once sync.Once
	for request := range requests {
		var status struct{ Code uint32 }
		var signal struct {
			Name string
			Rest []byte `ssh:"rest"`
		}
		switch {
		case request.Type == "exit-status" && ssh.Unmarshal(request.Payload, &status) == nil:
			once.Do(func() { exit <- exitStatus(int(status.Code)) })
		case request.Type == "exit-signal" && ssh.Unmarshal(request.Payload, &signal) == nil:
			once.Do(func() { exit <- fmt.Errorf("the signal %s ended the command", signal.Name) })
		default:
			_ = request.Reply(false, nil)
		}
	}
}

func exitStatus(code int) error {
	if code == 0 {
		return nil
	}
	return &exitError{code}
}

// drain reads on after a failed write, so that the command is never held up. Writers take turns,
// since both streams may have the same one.
func drain(to io.Writer, from io.Reader, turn *sync.Mutex) (failure error) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if n > 0 && failure == nil {
			turn.Lock()
			_, failure = to.Write(buffer[:n])
			turn.Unlock()
		}
		if err != nil {
			return failure
		}
	}
}
