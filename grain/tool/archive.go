package tool

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
)

// unzip extracts the file that has to's base name.
func unzip(archive, to string) error {
	zipped, err := zip.OpenReader(archive)
	if err != nil {
		return err
	}
	defer zipped.Close()
	from, err := zipped.Open(filepath.Base(to))
	if err != nil {
		return err
	}
	defer from.Close()
	return writeFrom(from, to)
}

// untar extracts the file that has to's base name, from any folder of a .tar.gz.
func untar(archive, to string) error {
	f, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer f.Close()
	unzipped, err := gzip.NewReader(f)
	if err != nil {
		return err
	}
	for entries := tar.NewReader(unzipped); ; {
		switch entry, err := entries.Next(); {
		case errors.Is(err, io.EOF):
			return fmt.Errorf("it holds no %s", filepath.Base(to))
		case err != nil:
			return err
		case entry.Typeflag == tar.TypeReg && path.Base(entry.Name) == filepath.Base(to):
			return writeFrom(entries, to)
		}
	}
}

func writeFrom(from io.Reader, to string) error {
	f, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, from)
	return errors.Join(err, f.Close())
}
