package source

import (
	"archive/tar"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Unpack writes a snapshot's tree into dir, which must be empty or not yet exist, and makes dir
// the root of a git repository, as Terragrunt's get_repo_root() needs, in which git tells the commit,
// branch, tags and remotes that were packed. It checks what [Scan] checks
// and never writes outside dir. A failure leaves dir empty.
func Unpack(r io.Reader, digest, dir string) error {
	err := claim(dir)
	if err == nil {
		if err = extract(r, digest, dir); err != nil {
			err = errors.Join(err, empty(dir))
		}
	}
	if err != nil {
		return fmt.Errorf("unpack snapshot %.12s into %s: %w", digest, dir, err)
	}
	return nil
}

// claim makes sure that dir is an empty folder, and so holds no link to be written through.
func claim(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	present, err := os.ReadDir(dir)
	if len(present) > 0 {
		return errors.New("the folder is not empty; use a new one")
	}
	return err
}

func extract(r io.Reader, digest, dir string) error {
	var links []*tar.Header
	files := newFileWriter()
	c, err := read(r, digest, func(header *tar.Header, content io.Reader) error {
		switch header.Typeflag {
		case tar.TypeDir:
			return os.Mkdir(filepath.Join(dir, header.Name), 0o755)
		case tar.TypeReg:
			return files.write(filepath.Join(dir, header.Name), header, content)
		case tar.TypeSymlink:
			links = append(links, header)
		}
		return nil
	})
	if err := cmp.Or(err, files.finish()); err != nil {
		return err
	}
	for _, header := range links {
		if err := os.Symlink(header.Linkname, filepath.Join(dir, header.Name)); err != nil {
			return err
		}
	}
	return writeGit(dir, c.facts, c.index)
}

func empty(dir string) error {
	present, err := os.ReadDir(dir)
	for _, e := range present {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, e.Name())))
	}
	return err
}
