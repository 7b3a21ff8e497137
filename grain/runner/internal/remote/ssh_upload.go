package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"

	"github.com/pkg/sftp"
)

// files is a way to write to a host. A folder that exists keeps its mode.
type files interface {
	isFolder(name string) (bool, error)
	makeFolder(e entry) error
	writeFile(e entry, content io.Reader) error
}

func (h *sshHost) Upload(ctx context.Context, localPath, destination string) error {
	defer h.guard(ctx)()
	var to files = shellFiles{ctx, h}
	if session, err := h.client.NewSession(); err == nil {
		defer session.Close()
		output, outputErr := session.StdoutPipe()
		input, inputErr := session.StdinPipe()
		if errors.Join(outputErr, inputErr, session.RequestSubsystem("sftp")) == nil {
			if client, err := sftp.NewClientPipe(output, input); err == nil {
				defer client.Close()
				to = sftpFiles{client}
			}
		}
		if _, unused := to.(shellFiles); unused {
			session.Close() // a host may allow one session at a time
		}
	}
	entries, err := listUpload(localPath, destination, to.isFolder)
	for i := 0; err == nil && i < len(entries); i++ {
		if err = send(ctx, to, entries[i]); err != nil {
			err = fmt.Errorf("write %s: %w", entries[i].path, err)
		}
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case h.line.Err() != nil || errors.Is(err, sftp.ErrSSHFxConnectionLost) || errors.Is(err, io.EOF):
		return h.lost()
	}
	return err
}

func send(ctx context.Context, to files, e entry) error {
	if e.mode.IsDir() {
		return to.makeFolder(e)
	}
	content, err := e.open()
	if err != nil {
		return err
	}
	defer content.Close()
	return to.writeFile(e, &exactReader{ctx, content, e.size})
}

// exactReader gives as many bytes as were announced, or an error.
type exactReader struct {
	ctx  context.Context
	from io.Reader
	left int64
}

func (r *exactReader) Read(p []byte) (int, error) {
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	} else if r.left == 0 {
		return 0, io.EOF
	}
	n, err := r.from.Read(p[:min(int64(len(p)), r.left)])
	if r.left -= int64(n); errors.Is(err, io.EOF) && r.left > 0 {
		err = errors.New("the file shrank while it was read")
	}
	return n, err
}

type sftpFiles struct{ *sftp.Client }

func (s sftpFiles) isFolder(name string) (bool, error) {
	info, err := s.Stat(name)
	return err == nil && info.IsDir(), nil
}

func (s sftpFiles) makeFolder(e entry) error {
	if exists, _ := s.isFolder(e.path); exists {
		return nil
	}
	if err := s.MkdirAll(e.path); err != nil {
		return err
	}
	return s.Chmod(e.path, e.mode.Perm())
}

// writeFile works in a private folder, since a new file is open to others until its mode is set.
func (s sftpFiles) writeFile(e entry, content io.Reader) error {
	if taken, _ := s.isFolder(e.path); taken {
		return errors.New("a folder has that name")
	}
	staging := stagingFolder(e.path)
	if err := s.makeFolder(entry{path: staging, mode: 0o700}); err != nil {
		return err
	}
	defer func() { _ = s.RemoveAll(staging) }()
	file, err := s.Create(below(staging, "file"))
	if err != nil {
		return err
	}
	_, err = file.ReadFromWithConcurrency(content, 0)
	if err = errors.Join(err, file.Chmod(e.mode.Perm()), file.Close()); err != nil {
		return err
	}
	if _, replaces := s.HasExtension("posix-rename@openssh.com"); replaces {
		return s.PosixRename(file.Name(), e.path)
	}
	_ = s.Remove(e.path) // plain SFTP renames onto nothing
	return s.Rename(file.Name(), e.path)
}

// shellFiles is for hosts without SFTP.
type shellFiles struct {
	ctx  context.Context
	host *sshHost
}

const receiveFile = `
file=$1 folder=$2 staging=$3 size=$4 mode=$5;
if [ -d "$file" ]; then echo "a folder has that name" >&2; exit 1; fi;
trap 'rm -rf "$staging"' EXIT; trap 'exit 1' HUP TERM PIPE;
mkdir -p "$folder" && mkdir -m 700 "$staging" &&
{ [ "$size" -eq 0 ] || head -c "$size"; } >"$staging/file" && [ $(wc -c <"$staging/file") -eq "$size" ] &&
chmod "$mode" "$staging/file" && mv -f "$staging/file" "$file"`

func (s shellFiles) isFolder(name string) (bool, error) {
	err := s.host.execute(s.ctx, shellCommand(`[ -d "$1" ]`, name), strings.NewReader(""), io.Discard, io.Discard)
	if exit := new(exitError); errors.As(err, &exit) {
		return false, nil
	}
	return err == nil, err
}

func (s shellFiles) makeFolder(e entry) error {
	return s.run(strings.NewReader(""), `[ -d "$1" ] || mkdir -p -m "$2" "$1"`, e.path, octal(e))
}

func (s shellFiles) writeFile(e entry, content io.Reader) error {
	return s.run(content, receiveFile, e.path, fromHome(path.Dir(e.path)), fromHome(stagingFolder(e.path)), strconv.FormatInt(e.size, 10), octal(e))
}

func (s shellFiles) run(input io.Reader, program string, arguments ...string) error {
	var said shortOutput
	return said.explain(s.host.execute(s.ctx, shellCommand(program, arguments...), input, io.Discard, &said))
}

func octal(e entry) string { return strconv.FormatUint(uint64(e.mode.Perm()), 8) }
