package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// repository compares launches of one grain from two catalogs, which differ only in what else they hold.
func (b *bench) repository(ctx context.Context) error {
	var small, large, copies costs
	err := b.withServer(ctx, "", func(s *server) error {
		_, smallErr := s.addRepository(ctx, "small", 20)
		dir, err := s.addRepository(ctx, "large", 20_000)
		err = errors.Join(smallErr, err)
		for i := 0; i < b.runs && err == nil; i++ {
			copied := filepath.Join(b.dir, "copy")
			if err := small.add(s.torq(ctx, b.dir, "env", "start", "bench", "-r", "small")); err != nil {
				return err
			} else if err := large.add(s.torq(ctx, b.dir, "env", "start", "bench", "-r", "large")); err != nil {
				return err
			} else if err := s.awaitIdle(ctx); err != nil {
				return err
			}
			err = errors.Join(copies.add(timed(b.command(ctx, dir, "cp", "-r", "other", copied))), os.RemoveAll(copied))
		}
		return err
	})
	if err == nil {
		heading("Launch one grain again, from a catalog repository of 2 KB files")
		line("20 files", "%s", small)
		line("20,000 files", "%s", large)
		line("cp -r", "%s", copies)
		line("extra / cp", "wall %s", verdict(ratio(large.wall.median()-small.wall.median(), copies.wall.median()), 1))
	}
	return err
}

// addRepository also launches from it once.
func (s *server) addRepository(ctx context.Context, name string, size int) (string, error) {
	files := graph{layers: 1, width: 1}.asGrains()
	for i := len(files); i < size; i++ {
		content := make([]byte, 1024)
		_, _ = rand.Read(content)
		files[fmt.Sprintf("other/%d/%d.txt", i/100, i)] = fmt.Sprintf("%x", content)
	}
	dir, err := s.bench.newFolder(files)
	if err != nil {
		return "", err
	}
	if err := s.bench.commit(ctx, dir, "true", "git repack -adq"); err != nil {
		return "", err
	} else if _, err := s.torq(ctx, dir, "repo", "add", name, "file://"+dir); err != nil {
		return "", err
	} else if _, err := s.torq(ctx, dir, "env", "start", "bench", "-r", name); err != nil {
		return "", err
	}
	return dir, s.awaitIdle(ctx)
}

// commit commits all that is in dir, between two shell commands.
func (b *bench) commit(ctx context.Context, dir, before, after string) error {
	const commit = "git add -A && git -c gc.auto=0 -c user.name=bench -c user.email=bench@example.com commit -qm bench"
	return errOf(timed(b.command(ctx, dir, "sh", "-c", "git init -q && "+before+" && "+commit+" && "+after)))
}
