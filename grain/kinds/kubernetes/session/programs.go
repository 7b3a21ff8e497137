package session

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/torq-env/torq/grain/internal/hook"
	"github.com/torq-env/torq/grain/internal/process"
	"github.com/torq-env/torq/grain/tool"
)

// AddToPath puts a tool first on the PATH of hooks and commands, without the programs that lie beside it.
func (s *Session) AddToPath(t tool.Tool) error {
	dir := filepath.Join(s.Dir, "bin-"+string(t.Name))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	} else if err := os.Symlink(t.Path, filepath.Join(dir, filepath.Base(t.Path))); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	s.Environ["PATH"] = dir + string(filepath.ListSeparator) + s.Environ["PATH"]
	return nil
}

// hookDigest changes with a hook's script or its arguments. It is empty if the grain has no such hook.
func (s *Session) hookDigest(ctx context.Context, name string) (string, error) {
	declared, has := s.Spec.Hooks[name]
	if !has {
		return "", nil
	}
	path, err := s.Locate(ctx, declared.Script)
	if err != nil {
		return "", err
	}
	script, err := os.ReadFile(path)
	for _, argument := range declared.Arguments {
		script = append(append(script, 0), argument.JSON...)
	}
	return fmt.Sprintf("%x", sha256.Sum256(script)), err
}

// RunPostInstall runs the hook that follows an apply, if the grain has it.
func (s *Session) RunPostInstall(ctx context.Context, name string) error {
	digest, err := s.hookDigest(ctx, name)
	if err != nil || digest == "" {
		return err
	}
	if err := s.RunHook(ctx, name, s.Environ.With(process.Environ{"TORQ_NAMESPACE": s.Namespace})); err != nil {
		return err
	}
	s.Hook = digest
	return s.Save()
}

// Output runs a tool with the run's variables, and returns what it prints. Its complaints go to the log, and the last of them in the error.
func (s *Session) Output(ctx context.Context, command process.Command) ([]byte, error) {
	var stdout bytes.Buffer
	var stderr process.Tail
	command.Environ, command.Stdout, command.Stderr = s.Environ.WithLazyGC(), &stdout, io.MultiWriter(s.Stderr, &stderr)
	if err := command.Run(ctx); err != nil {
		return nil, hook.Explain(fmt.Errorf("%s %s failed: %w", filepath.Base(command.Path), command.Args[0], err), &stderr, &stderr)
	}
	return stdout.Bytes(), nil
}
