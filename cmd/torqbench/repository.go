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
			err = errors.Join(
				small.add(s.torq(ctx, b.dir, "env", "start", "bench", "-r", "small")),
				large.add(s.torq(ctx, b.dir, "env", "start", "bench", "-r", "large")),
				s.awaitIdle(ctx), copies.add(timed(b.command(ctx, dir, "cp", "-r", "other", copied))), os.RemoveAll(copied))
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
	const commit = "git init -q && git add -A && git -c gc.auto=0 -c user.name=bench -c user.email=bench@example.com commit -qm bench && git repack -adq"
	_, commitErr := timed(s.bench.command(ctx, dir, "sh", "-c", commit))
	_, addErr := s.torq(ctx, dir, "repo", "add", name, "file://"+dir)
	_, startErr := s.torq(ctx, dir, "env", "start", "bench", "-r", name)
	return dir, errors.Join(commitErr, addErr, startErr, s.awaitIdle(ctx))
}
