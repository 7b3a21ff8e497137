package providerhost

import (
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/torq-env/torq/grain/internal/process"
)

// schemaReaderName is the name under which a program prints a provider's schema.
const schemaReaderName = "torq-schema"

// SchemaCommand prints a provider's schema, as a host reads it. It is a process of its own so that it can be confined.
// torq is any program that imports this package. The provider gets environ, whose TMPDIR must be an empty folder with a short path.
func SchemaCommand(ctx context.Context, torq, provider string, environ process.Environ) *exec.Cmd {
	cmd := exec.CommandContext(ctx, torq, provider)
	// The run's variables go through stdin. In this process's own environment, they could make it load other code.
	cmd.Env, cmd.Stdin = []string{}, strings.NewReader(strings.Join(environ.List(), "\x00"))
	cmd.Args[0], cmd.SysProcAttr, cmd.WaitDelay = schemaReaderName, process.OwnGroup(syscall.SIGKILL), process.Linger
	return cmd
}

func init() {
	if len(os.Args) != 2 || os.Args[0] != schemaReaderName {
		return
	}
	if err := printSchema(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		syscall.Exit(1)
	}
	// Not os.Exit, in which the race detector waits for a second.
	syscall.Exit(0)
}

func printSchema(executable string) error {
	pairs, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	ctx, environ := context.Background(), process.ParseEnviron(strings.Split(string(pairs), "\x00"))
	sockets := filepath.Join(environ["TMPDIR"], "s")
	if err := os.Mkdir(sockets, 0o700); err != nil {
		return err
	}
	p := launch{executable: executable, environ: environ, socketDir: sockets, useTLS: true}.start(ctx)
	defer p.stop()
	<-p.ready
	if p.err != nil {
		return p.err
	}
	s := storedSchema{Protocol: p.client.NegotiatedVersion(), TakesSocketDir: filepath.Dir(p.client.ReattachConfig().Addr.String()) == sockets}
	if s.Schemas, err = p.ask(ctx, p.protocol().schema); err != nil {
		return err
	}
	s.Identities, err = p.ask(ctx, identitiesCall)
	s.HasIdentities = err == nil
	if err != nil && status.Code(err) != codes.Unimplemented {
		return err
	} else if err := s.check(); err != nil {
		return err
	}
	return gob.NewEncoder(os.Stdout).Encode(s)
}
