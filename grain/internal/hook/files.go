package hook

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"

	"github.com/torq-env/torq/grain/textfile"
)

// invocation finds the file that a command sources or runs.
var invocation = regexp.MustCompile(`(?m)(?:^|[;&|({]|\b(?:if|then|else|do)\s)\s*(?:(?:source|\.|bash|sh)\s+["']?(?:\./)?|["']?\./)([^\s;&|()<>"']+)`)

// Folder is where a shell grain's commands run.
type Folder struct {
	Dir string
	// Commands show which files are scripts, among those with neither a shebang nor a shell's extension.
	Commands []string
}

// Add copies in a file or folder under a name. Files become executable, and scripts lose any BOM and CRLF.
func (f Folder) Add(from, name string) error {
	root, err := os.OpenRoot(f.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	invoked := f.invoked()
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		below, _ := filepath.Rel(from, path)
		to := filepath.Join(name, below)
		switch {
		case below == ".git" && entry.IsDir():
			return filepath.SkipDir
		case entry.IsDir():
			err = root.MkdirAll(to, 0o755)
		case entry.Type() == fs.ModeSymlink:
			err = copyLink(root, path, below, to)
		default:
			err = copyFile(root, path, to, slices.Contains(invoked, to))
		}
		if errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("another of the files is at %s; give one of them a different `name`", to)
		}
		return err
	})
}

func (f Folder) invoked() (names []string) {
	for _, command := range f.Commands {
		for _, match := range invocation.FindAllStringSubmatch(command, -1) {
			names = append(names, match[1])
		}
	}
	return names
}

// copyLink copies a symlink. One that points outside the copied folder is pointed at the original link instead.
func copyLink(root *os.Root, path, below, to string) error {
	target, err := os.Readlink(path)
	if err != nil {
		return err
	}
	if !filepath.IsLocal(filepath.Join(filepath.Dir(below), target)) {
		target = path
	}
	return root.Symlink(target, to)
}

func copyFile(root *os.Root, path, to string, invoked bool) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	const enoughForShebang = 6 // in UTF-16, after its mark
	hasShebang := bytes.HasPrefix(toUnixText(content[:min(len(content), enoughForShebang)]), []byte("#!"))
	if invoked || hasShebang || slices.Contains([]string{".sh", ".bash"}, filepath.Ext(to)) {
		content = toUnixText(content)
	}
	// A child that another run forks now would inherit the open file, and executing it would fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	file, err := root.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

// toUnixText returns a script as UTF-8, with no byte order mark and with Unix line ends, since no
// interpreter reads what Windows editors write. A program, or a script that carries one, stays as it is.
func toUnixText(content []byte) []byte {
	text := textfile.Decode(content)
	if bytes.IndexByte(text, 0) >= 0 {
		return content
	}
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
}

// windowsSymptom matches the errors of bash, dash and env for a script with CRLF or a byte order mark.
var windowsSymptom = regexp.MustCompile(`\\r['’]: (command not found|No such file)|unexpected token .*\\r''|\r: (not found|invalid option)|` +
	`\^M: bad interpreter|cannot execute: required file not found|(\x{feff}|\\357\\273\\277).*(not found|No such file)`)

const windowsHint = "a script that it runs may have Windows line ends (CRLF) or a byte order mark; save that script as plain UTF-8 with LF"
