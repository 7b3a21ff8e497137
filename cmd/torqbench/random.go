package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

var (
	chainOfTen  = graph{layers: 10, width: 1}
	threeLayers = graph{layers: 3, width: 4}
)

func (b *bench) chain(ctx context.Context) error {
	return b.compare(ctx, chainOfTen, chainOfTen.asGrains(), launch.as("random: launch a chain of 10 grains", 1), destroy.as("Tear it down", 1))
}

func (b *bench) layers(ctx context.Context) error {
	return b.compare(ctx, threeLayers, threeLayers.asGrains(), launch.as("random: launch 3 layers of 4 grains", 1),
		update.as("Update one leaf of the 12", 0.35))
}

func (b *bench) tree(ctx context.Context) error {
	return errors.Join(b.compare(ctx, chainOfTen, chainOfTen.asTree(), launch.as("random: launch the chain as one grain", 1)),
		b.compare(ctx, threeLayers, threeLayers.asTree(), launch.as("random: launch the layers as one grain", 1)))
}

func (b *bench) growth(ctx context.Context) error {
	heading("Launch a chain of units as one grain: time for each unit")
	var medians []time.Duration
	for _, g := range []graph{chainOfTen, {layers: 100, width: 1}} {
		var each costs
		err := b.rounds(ctx, max(1, b.runs*10/g.size()), g, g.asTree(), func(r round) error {
			took, err := r.runTorq(ctx, launch)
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
