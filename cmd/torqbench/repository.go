package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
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

// catalog syncs a commit that changes one blueprint, and lists the catalog after it.
func (b *bench) catalog(ctx context.Context) error {
	heading("A catalog of many blueprints: a sync after a change to one, and `torq bp list`, at first and after each sync")
	for _, count := range []int{100, 1000, 3000} {
		var syncs, first, lists costs
		err := b.withServer(ctx, "", func(s *server) error {
			files := map[string]string{}
			for i := range count {
				files[fmt.Sprintf("blueprints/b%d.yaml", i)] = catalogBlueprint(i)
			}
			dir, err := b.newFolder(files)
			if err != nil {
				return err
			}
			// The first commit is added, and each later one is synced.
			round := func(command []string, syncs, lists *costs) error {
				if err := b.commit(ctx, dir, "echo '#' >>blueprints/b0.yaml", "true"); err != nil {
					return err
				} else if err := syncs.add(s.torq(ctx, dir, command...)); err != nil {
					return err
				}
				return lists.add(s.torq(ctx, dir, "bp", "list"))
			}
			err = round([]string{"repo", "add", "many", "file://" + dir}, new(costs), &first)
			for i := 0; i < b.runs && err == nil; i++ {
				err = round([]string{"repo", "sync", "many"}, &syncs, &lists)
			}
			return err
		}, "--no-agent")
		if err != nil {
			return err
		}
		line(fmt.Sprint(count, ", sync"), "%s", syncs)
		line("  first list", "%s", first)
		line("  later lists", "%s", lists)
	}
	return nil
}

func catalogBlueprint(number int) string {
	head := fmt.Sprintf("description: Blueprint %d\ninputs:\n  size: {default: small, allowed-values: [small, large]}\ngrains:\n", number)
	return strings.Replace(shellChain(5, "echo << .inputs.size >>"), "grains:\n", head, 1)
}
