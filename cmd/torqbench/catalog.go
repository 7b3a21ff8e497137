package main

import (
	"context"
	"fmt"
	"strings"
)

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
