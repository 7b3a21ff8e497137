package source

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"syscall"

	"golang.org/x/sync/errgroup"
)

const (
	// A batch of small files mostly lies in one folder, so that writers seldom wait for each other.
	batchFiles, batchBytes = 100, 1 << 20
	maxWriters             = 4
)

// fileWriter creates small files on several cores, since that takes longer than reading their archive.
type fileWriter struct {
	writers errgroup.Group
	batch   []smallFile
	size    int64
}

type smallFile struct {
	name    string
	mode    os.FileMode
	content []byte
}

func (w *fileWriter) write(name string, header *tar.Header, content io.Reader) error {
	mode := os.FileMode(0o644)
	if header.Mode&0o100 != 0 {
		mode = 0o755
	}
	if header.Size > batchBytes {
		return createFile(name, mode, content)
	}
	file := smallFile{name, mode, make([]byte, header.Size)}
	if _, err := io.ReadFull(content, file.content); err != nil {
		return err
	}
	w.batch, w.size = append(w.batch, file), w.size+header.Size
	if len(w.batch) == batchFiles || w.size > batchBytes {
		w.flush()
	}
	return nil
}

func (w *fileWriter) flush() {
	batch := w.batch
	w.batch, w.size = nil, 0
	w.writers.Go(func() error {
		for _, file := range batch {
			if err := createFile(file.name, file.mode, bytes.NewReader(file.content)); err != nil {
				return err
			}
		}
		return nil
	})
}

// finish waits until every file so far is written.
func (w *fileWriter) finish() error {
	w.flush()
	return w.writers.Wait()
}

func createFile(name string, mode os.FileMode, content io.Reader) error {
	// A regular file ignores O_NONBLOCK, but it saves Go four system calls to set and clear it.
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Close())
}
