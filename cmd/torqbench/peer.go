package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"
)

func (b *bench) chainOfTen() graph  { return graph{10, 1, b.distinct} }
func (b *bench) threeLayers() graph { return graph{3, 4, b.distinct} }

// round is one turn each for torq and its peer, on fresh state.
type round struct {
	*server
	name, ours, theirs string
}

// rounds first warms the caches, with a unit that is not timed.
func (b *bench) rounds(ctx context.Context, count int, ours, theirs map[string]string, play func(round) error) error {
	return b.withServer(ctx, "", func(s *server) error {
		one := graph{layers: 1, width: 1}
		r, err := s.newRound("warm", one.asGrains(), one.asTree())
		if err == nil {
			err = r.launch(ctx, &contest{})
		}
		for i := 0; i < count && err == nil; i++ {
			if r, err = s.newRound(fmt.Sprint("round-", i), ours, theirs); err == nil {
				err = play(r)
			}
		}
		return err
	})
}

func (s *server) newRound(name string, ours, theirs map[string]string) (round, error) {
	ourDir, ourErr := s.bench.newFolder(ours)
	theirDir, theirErr := s.bench.newFolder(theirs)
	return round{s, name, ourDir, theirDir}, errors.Join(ourErr, theirErr)
}

func (r round) peer(ctx context.Context, command, edition string) (cost, error) {
	cmd := r.bench.command(ctx, filepath.Join(r.theirs, "live"), r.bench.terragrunt, "run", "--all", "--non-interactive", command)
	cmd.Env = append(cmd.Env, "TG_TF_PATH="+r.bench.terraform, "EDITION="+edition)
	return timed(cmd)
}

func (r round) launch(ctx context.Context, c *contest) error {
	return errors.Join(c.peer.add(r.peer(ctx, "apply", "1")), c.torq.add(r.torq(ctx, r.ours, "env", "start", blueprintFile, "-n", r.name)))
}

func (b *bench) chain(ctx context.Context) error {
	var launch, teardown contest
	err := b.rounds(ctx, b.runs, b.chainOfTen().asGrains(), b.chainOfTen().asTree(), func(r round) error {
		return errors.Join(r.launch(ctx, &launch),
			teardown.peer.add(r.peer(ctx, "destroy", "1")), teardown.torq.add(r.torq(ctx, r.ours, "env", "end", r.name)))
	})
	if err == nil {
		launch.report("Launch a chain of 10 grains", 1.3)
		teardown.report("Tear it down", 1.5)
	}
	return err
}

func (b *bench) layers(ctx context.Context) error {
	var launch, update contest
	err := b.rounds(ctx, b.runs, b.threeLayers().asGrains(), b.threeLayers().asTree(), func(r round) error {
		return errors.Join(r.launch(ctx, &launch),
			update.peer.add(r.peer(ctx, "apply", "2")), update.torq.add(r.torq(ctx, r.ours, "env", "update", r.name, "-i", "edition=2")))
	})
	if err == nil {
		launch.report("Launch 3 layers of 4 grains", 1.6)
		update.report("Update one leaf of the 12", 0.35)
	}
	return err
}

func (b *bench) tree(ctx context.Context) error {
	for _, g := range []graph{b.chainOfTen(), b.threeLayers()} {
		var launch contest
		if err := b.rounds(ctx, b.runs, g.asTree(), g.asTree(), func(r round) error { return r.launch(ctx, &launch) }); err != nil {
			return err
		}
		launch.report(fmt.Sprintf("Launch the peer's %d layers of %d as one grain", g.layers, g.width), 1.7)
	}
	return nil
}

func (b *bench) growth(ctx context.Context) error {
	heading("Launch a chain of units as one grain: time for each unit")
	var medians []time.Duration
	for _, g := range []graph{b.chainOfTen(), {100, 1, b.distinct}} {
		var each costs
		err := b.rounds(ctx, max(1, b.runs*10/g.size()), g.asTree(), nil, func(r round) error {
			took, err := r.torq(ctx, r.ours, "env", "start", blueprintFile)
			return each.add(cost{took.wall / time.Duration(g.size()), took.cpu / time.Duration(g.size())}, err)
		})
		if err != nil {
			return err
		}
		line(fmt.Sprint(g.size(), " units"), "%s", each)
		medians = append(medians, each.wall.median())
	}
	line("ratio", "wall %s", verdict(ratio(medians[1], medians[0]), 1.2))
	return nil
}
