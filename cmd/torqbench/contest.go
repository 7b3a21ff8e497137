package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ownerPlaceholder, in a module, is replaced by a name that is unique to one contestant and round.
const ownerPlaceholder = "@OWNER@"

// step is one operation: ours is torq's arguments, and theirs is Terragrunt's command.
type step struct {
	ours            []string
	theirs, edition string
	title           string
	limit           float64
}

const namePlaceholder = "@NAME@"

var (
	launch  = step{ours: []string{"start", blueprintFile, "-n", namePlaceholder}, theirs: "apply", edition: "1"}
	drift   = step{ours: []string{"drift", namePlaceholder}, theirs: "plan", edition: "1"}
	update  = step{ours: []string{"update", namePlaceholder, "-i", "edition=2"}, theirs: "apply", edition: "2"}
	destroy = step{ours: []string{"end", namePlaceholder}, theirs: "destroy", edition: "1"}
)

// as gives a step its title, and the highest ratio that meets the target.
func (s step) as(title string, limit float64) step {
	s.title, s.limit = title, limit
	return s
}

// peer is bare Terragrunt, set up in one way, with a tree of its own.
type peer struct {
	bench     *bench
	name, dir string
	environ   []string
}

func (p peer) run(ctx context.Context, s step) (cost, error) {
	cmd := p.bench.command(ctx, filepath.Join(p.dir, "live"), p.bench.terragrunt, "run", "--all", "--non-interactive", s.theirs)
	cmd.Env = append(append(cmd.Env, p.environ...), "TG_TF_PATH="+p.bench.terraform, "EDITION="+s.edition)
	return timed(cmd)
}

// round is one turn each for torq and its peers, on fresh state.
type round struct {
	*server
	name, ours string
	peers      []peer
}

func (r round) runTorq(ctx context.Context, s step) (cost, error) {
	args := append([]string{"env"}, s.ours...)
	args[slices.Index(args, namePlaceholder)] = r.name
	return r.torq(ctx, r.ours, args...)
}

// rounds calls play count times. An untimed round comes first, to warm both sides' caches and to make the peers' lock
// file.
func (b *bench) rounds(ctx context.Context, count int, g graph, ours map[string]string, play func(round) error) error {
	return b.withServer(ctx, "", func(s *server) error {
		cache, err := b.newFolder(nil)
		if err != nil {
			return err
		}
		warm := graph{layers: 1, width: min(g.size(), len(awsResources)), aws: g.aws}
		r, err := s.newRound("warm", warm.asGrains(), graph{layers: 1, width: 1, aws: g.aws}, cache, "")
		if err != nil {
			return err
		} else if err := errors.Join(errOf(r.runTorq(ctx, launch)), errOf(r.peers[1].run(ctx, launch))); err != nil {
			return err
		}
		lock, err := os.ReadFile(filepath.Join(r.peers[1].dir, "live", "u0_0", lockFile))
		for i := 0; i < count && err == nil; i++ {
			if r, err = s.newRound(fmt.Sprint("round-", i), ours, g, cache, string(lock)); err == nil {
				err = play(r)
			}
		}
		return err
	})
}

const lockFile = ".terraform.lock.hcl"

// newRound sets the peer up in three ways. Which is fastest depends on the provider and the command.
func (s *server) newRound(name string, ours map[string]string, g graph, cache, lock string) (r round, err error) {
	folder := func(files map[string]string) string {
		dir, mkErr := s.bench.newFolder(nil)
		named := maps.Clone(files)
		for file, text := range named {
			named[file] = strings.ReplaceAll(text, ownerPlaceholder, "bench-"+filepath.Base(dir))
		}
		err = cmp.Or(err, mkErr)
		if err == nil {
			err = writeFiles(dir, named)
		}
		return dir
	}
	locked := g.asTree()
	if lock != "" {
		g.each(func(unit string, _ int, _ []string) { locked["live/"+unit+"/"+lockFile] = lock })
	}
	r = round{s, name, folder(ours), []peer{
		{s.bench, "plain", folder(g.asTree()), nil},
		{s.bench, "plugin cache", folder(locked), []string{"TF_PLUGIN_CACHE_DIR=" + cache}},
		{s.bench, "lock files", folder(locked), nil},
	}}
	return r, err
}

// compare times each step for torq and for each peer, and compares torq with the fastest.
func (b *bench) compare(ctx context.Context, g graph, ours map[string]string, steps ...step) error {
	torq, peers := make([]costs, len(steps)), make([]map[string]*costs, len(steps))
	err := b.rounds(ctx, b.runs, g, ours, func(r round) (err error) {
		for i := 0; i < len(steps) && err == nil; i++ {
			if peers[i] == nil {
				peers[i] = map[string]*costs{}
			}
			for _, p := range r.peers[:b.peers] {
				peers[i][p.name] = cmp.Or(peers[i][p.name], &costs{})
				err = errors.Join(err, peers[i][p.name].add(p.run(ctx, steps[i])))
			}
			err = errors.Join(err, torq[i].add(r.runTorq(ctx, steps[i])))
		}
		return err
	})
	for i := 0; i < len(steps) && err == nil; i++ {
		heading("%s", steps[i].title)
		line("torq", "%s", torq[i])
		names := slices.SortedFunc(maps.Keys(peers[i]),
			func(a, b string) int { return cmp.Compare(peers[i][a].wall.median(), peers[i][b].wall.median()) })
		for _, name := range names {
			line(name, "%s", peers[i][name])
		}
		if len(names) > 0 {
			best := peers[i][names[0]]
			line("ratio", "wall %-34s CPU %.2f", verdict(ratio(torq[i].wall.median(), best.wall.median()), steps[i].limit),
				ratio(torq[i].cpu.median(), best.cpu.median()))
		}
	}
	return err
}
