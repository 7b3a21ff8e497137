package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const trivialSpec = "    spec:\n      activities:\n        deploy: {commands: [\"true\"]}\n"

func shellGrains(count int) string {
	text := "spec_version: 2\ngrains:\n"
	for i := range count {
		text += fmt.Sprintf("  g%d:\n    kind: shell\n", i) + trivialSpec
	}
	return text
}

func shellMatrix(count int) string {
	values := make([]string, count)
	for i := range values {
		values[i] = fmt.Sprint("v", i)
	}
	return "spec_version: 2\ngrains:\n  g:\n    kind: shell\n    matrix: {n: [" + strings.Join(values, ", ") + "]}\n" + trivialSpec
}

// size measures the server's CPU for a trivial grain, in a small environment and in a large one, while the CLI follows
// the launch.
func (b *bench) size(ctx context.Context) error {
	heading("The server's own CPU for a shell grain, among 100 and among 1,000")
	for _, shape := range []struct {
		name      string
		blueprint func(grains int) string
	}{{"independent", shellGrains}, {"matrix", shellMatrix}, {"chain", func(grains int) string { return shellChain(grains, "true") }}} {
		var small, large series
		for range b.runs {
			few, err := b.cpuPerGrain(ctx, shape.blueprint, 100)
			if err != nil {
				return err
			}
			many, err := b.cpuPerGrain(ctx, shape.blueprint, 1000)
			if err != nil {
				return err
			}
			small, large = append(small, few), append(large, many)
		}
		line(shape.name, "%s and %s", small, large)
		line("", "ratio %s; milliseconds %s", verdict(ratio(large.median(), small.median()), 1.5),
			verdict(ratio(large.median(), time.Millisecond), 10))
	}
	return nil
}

func (b *bench) cpuPerGrain(ctx context.Context, blueprint func(int) string, grains int) (each time.Duration, err error) {
	dir, err := b.newFolder(map[string]string{blueprintFile: blueprint(grains)})
	if err != nil {
		return 0, err
	}
	err = b.withServer(ctx, "", func(s *server) error {
		before, _ := s.cpuTimes()
		if _, err := s.torq(ctx, dir, "env", "start", blueprintFile); err != nil {
			return err
		}
		after, _ := s.cpuTimes()
		each = (after - before) / time.Duration(grains)
		return nil
	})
	return each, err
}

// shellChain is a blueprint of shell grains, each of which waits for the one before.
func shellChain(length int, deploy string) string {
	text := "spec_version: 2\ngrains:\n"
	for i := range length {
		text += fmt.Sprintf("  g%d:\n    kind: shell\n", i)
		if i > 0 {
			text += fmt.Sprintf("    depends-on: g%d\n", i-1)
		}
		text += fmt.Sprintf("    spec:\n      activities:\n        deploy: {commands: [%q]}\n        destroy: {commands: [\"true\"]}\n", deploy)
	}
	return text
}

// handoff measures the gaps between chained grains. Each grain's shell logs the time, so a gap includes one shell's
// exit and the next one's start.
func (b *bench) handoff(ctx context.Context) error {
	var gaps series
	var version costs
	err := b.withServer(ctx, "", func(s *server) error {
		for i := range b.runs {
			times := filepath.Join(b.dir, fmt.Sprint("times-", i))
			dir, err := b.newFolder(map[string]string{blueprintFile: shellChain(11, "echo ${EPOCHREALTIME}s >> '"+times+"'")})
			if err != nil {
				return err
			} else if _, err := s.torq(ctx, dir, "env", "start", blueprintFile); err != nil {
				return err
			}
			more, err := readGaps(times)
			for j := 0; j < len(more) && err == nil; j++ {
				err = version.add(timed(b.command(ctx, dir, b.terraform, "version")))
			}
			if err != nil {
				return err
			}
			gaps = append(gaps, more...)
		}
		return nil
	})
	if err == nil {
		heading("From a grain's last command to its dependent's first")
		line("torq", "%s", gaps)
		line("tf version", "%s", version.wall)
		line("ratio", "%s", verdict(ratio(gaps.median(), version.wall.median()), 0.5))
	}
	return err
}

func readGaps(file string) (gaps series, err error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var last time.Duration
	for _, field := range strings.Fields(string(text)) {
		at, err := time.ParseDuration(field)
		if err != nil {
			return nil, err
		} else if last != 0 {
			gaps = append(gaps, at-last)
		}
		last = at
	}
	return gaps, nil
}
