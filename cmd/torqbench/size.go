package main

import (
	"context"
	"fmt"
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
