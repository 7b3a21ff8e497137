package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

const (
	secretFollowers = 40
	secretBytes     = 160_000
)

// afterOutputs is a blueprint whose first grain has secretBytes of outputs, which are sensitive if they begin with the
// secret input.
func afterOutputs(outputs int, sensitive bool) string {
	var names []string
	script := ""
	for i := range outputs {
		names = append(names, fmt.Sprint("out", i))
		script += fmt.Sprintf("export out%d=$seed$(head -c %d /dev/urandom | base64 -w0); ", i, secretBytes/outputs*3/4)
	}
	text := fmt.Sprintf(`spec_version: 2
inputs:
  seed: {type: string, default: sesame, sensitive: %t}
grains:
  first:
    kind: shell
    spec:
      env-vars: [{seed: << .inputs.seed >>}]
      activities:
        deploy: {commands: [{name: make, command: '%s', outputs: [%s]}]}
`, sensitive, script, strings.Join(names, ", "))
	for i := range secretFollowers {
		text += fmt.Sprintf("  g%d:\n    kind: shell\n    depends-on: first\n", i) + trivialSpec
	}
	return text
}

// secrets measures the cost of masking an environment's sensitive outputs in every run.
func (b *bench) secrets(ctx context.Context) error {
	for _, outputs := range []int{4, 160} {
		var plain, sensitive launches
		for range b.runs {
			if err := plain.add(ctx, b, afterOutputs(outputs, false)); err != nil {
				return err
			} else if err := sensitive.add(ctx, b, afterOutputs(outputs, true)); err != nil {
				return err
			}
		}
		heading("%d shell grains after one with %d kB in %d outputs", secretFollowers, secretBytes/1000, outputs)
		line("plain", "%s; the server's peak resident size is %.0f MB", plain.costs, plain.megabytes())
		line("sensitive", "%s; the server's peak resident size is %.0f MB", sensitive.costs, sensitive.megabytes())
		line("ratio", "wall %s; CPU %.2f; memory %s", verdict(ratio(sensitive.wall.median(), plain.wall.median()), 1.5),
			ratio(sensitive.cpu.median(), plain.cpu.median()), verdict(sensitive.megabytes()/plain.megabytes(), 1.5))
	}
	return nil
}

// launches are the costs of one blueprint, each time on a fresh server.
type launches struct {
	costs
	peaks []float64
}

func (l *launches) add(ctx context.Context, b *bench, blueprint string) error {
	dir, err := b.newFolder(map[string]string{blueprintFile: blueprint})
	if err != nil {
		return err
	}
	return b.withServer(ctx, "", func(s *server) error {
		err := l.costs.add(s.torq(ctx, dir, "env", "start", blueprintFile))
		l.peaks = append(l.peaks, peakResident(s.process.Process.Pid))
		return err
	})
}

func (l *launches) megabytes() float64 { return slices.Sorted(slices.Values(l.peaks))[len(l.peaks)/2] }
