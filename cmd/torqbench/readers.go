package main

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/grain"
)

const largeOutputBlueprint = `spec_version: 2
outputs:
  text: {value: << .grains.g.outputs.text >>}
grains:
  g: {kind: shell, spec: {activities: {deploy: {commands: [{name: make, command: text=, outputs: [text]}]}}}}
`

// lists gives each way of listing a fresh server, since a peak of memory never falls.
func (b *bench) lists(ctx context.Context) error {
	const count, size = 100, 1_000_000
	home, err := b.seedOutputs(ctx, count, size)
	if err != nil {
		return err
	}
	heading("List %d environments that each have an output of 1 MB. Memory is the peak resident size, with the binary's pages", count)
	for _, way := range []struct{ name, command, path string }{
		{name: "table", command: "env list"},
		{name: "-o json", command: "env list -o json"},
		{name: "API", path: environments},
		{name: "Torque's API", path: "/api/spaces/default/environments"},
	} {
		err := b.withServer(ctx, home, func(s *server) (err error) {
			if err := s.awaitIdle(ctx); err != nil {
				return err
			}
			var cli float64
			before, start := s.cpu(), time.Now()
			if way.command != "" {
				cli, err = s.peakOfCommand(ctx, strings.Fields(way.command))
			} else {
				_, err = s.call(ctx, http.MethodGet, way.path, s.address.Token, "")
			}
			line(way.name, "%s; the server's CPU %s, and MB %s", short(time.Since(start)), short(s.cpu()-before),
				verdict(peakResident(s.process.Process.Pid), 100))
			if way.command != "" {
				line("", "the CLI's MB %s", verdict(cli, 100))
			}
			return err
		}, "--no-agent")
		if err != nil {
			return err
		}
	}
	return nil
}

// seedOutputs returns a server's home with live environments that each have one output.
func (b *bench) seedOutputs(ctx context.Context, count, size int) (string, error) {
	home, err := b.newFolder(map[string]string{"secret.key": base64.StdEncoding.EncodeToString(sealingKey)})
	if err != nil {
		return "", err
	}
	outputs := map[string]grain.Output{"text": {Value: []byte(`"` + strings.Repeat("x", size) + `"`)}}
	return home, b.withEngine(ctx, filepath.Join(home, "torq.db"), func(e *engine.Engine, launch envs.Launch) (err error) {
		for i := 0; i < count && err == nil; i++ {
			launch.Name, launch.Source = fmt.Sprint("live-", i), []byte(largeOutputBlueprint)
			if _, err = e.Envs.Launch(ctx, admin, launch); err == nil {
				err = playAgent(ctx, e, outputs)
			}
		}
		return err
	})
}

// peakOfCommand polls, since the figure that the kernel gives at a child's exit includes its parent's memory.
func (s *server) peakOfCommand(ctx context.Context, args []string) (peak float64, err error) {
	cmd := s.bench.command(ctx, s.bench.dir, s.bench.torq, args...)
	cmd.Env, cmd.Stderr = append(cmd.Env, "TORQ_URL="+s.address.URL, "TORQ_TOKEN="+s.address.Token), os.Stderr
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	err = sampleDuring(2*time.Millisecond, cmd.Wait, func() { peak = max(peak, peakResident(cmd.Process.Pid)) })
	return peak, err
}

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
