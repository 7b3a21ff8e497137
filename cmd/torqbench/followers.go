package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/torq-env/torq/api/wire"
)

// followers has people follow a log while the built-in agent writes it, each to its end.
func (b *bench) followers(ctx context.Context) error {
	const people, size = 50, 60_000_000
	begin := filepath.Join(b.dir, "begin")
	command := fmt.Sprintf("until [ -e '%s' ]; do sleep 0.1; done; head -c %d /dev/urandom | base64", begin, size/4*3)
	dir, err := b.newFolder(map[string]string{blueprintFile: shellChain(1, command)})
	if err != nil {
		return err
	}
	return b.withServer(ctx, "", func(s *server) error {
		if _, err := s.torq(ctx, dir, "env", "start", blueprintFile, "-n", "loud", "--detach"); err != nil {
			return err
		}
		peak, err := s.peakDuring(func() error {
			return inParallel(people, people, func(person int) error {
				read := 0
				err := s.StreamLog(ctx, "loud", wire.StreamLogParams{}, func(_ int64, entry wire.LogEntry) error {
					read += len(entry.Text)
					if person == people-1 && read == len(entry.Text) {
						return os.WriteFile(begin, nil, 0o644)
					}
					return nil
				})
				if err == nil && read < size {
					err = errors.New("a follower got only a part of the log")
				}
				return err
			})
		})
		if err == nil {
			heading("%d people follow a log of %d MB", people, size/1_000_000)
			line("the server", "MB at most %s", verdict(peak, 300))
		}
		return err
	})
}
