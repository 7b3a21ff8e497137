package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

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
