package main

import (
	"bytes"
	"context"
	"log/slog"
	"os"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/grain/source"
	"github.com/torq-env/torq/store"
)

var (
	errorLog = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	admin    = access.Caller{Name: "bench", Space: "default", Roles: map[string]access.Role{access.AllSpaces: access.Admin}}
	// sealingKey guards nothing: the databases last as long as the benchmark.
	sealingKey = make([]byte, store.KeySize)
)

// withEngine opens a database in this process. The launch lacks only its blueprint's text.
func (b *bench) withEngine(ctx context.Context, address string, use func(*engine.Engine, envs.Launch) error) error {
	records, err := store.Open(ctx, address, sealingKey)
	if err != nil {
		return err
	}
	defer records.Close()
	dir, err := b.newFolder(map[string]string{"README": "The blueprints need no files.\n"})
	if err != nil {
		return err
	}
	var archive bytes.Buffer
	digest, err := source.Pack(ctx, dir, &archive)
	if err != nil {
		return err
	}
	e, err := engine.New(ctx, records, engine.Config{Mirrors: dir, Log: errorLog})
	if err != nil {
		return err
	} else if err := e.Sources.AddSnapshot(ctx, admin, digest, &archive); err != nil {
		return err
	}
	return use(e, envs.Launch{Blueprint: "bench", File: blueprintFile, Snapshots: map[string]string{"": digest}})
}
