package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/base64"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain"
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

// seed returns a server's home with live environments of one grain, and ten times as many that have ended.
func (b *bench) seed(ctx context.Context, live int) (home string, ids []string, err error) {
	if home, err = b.newFolder(map[string]string{"secret.key": base64.StdEncoding.EncodeToString(sealingKey)}); err != nil {
		return "", nil, err
	}
	database := filepath.Join(home, "torq.db")
	err = b.withEngine(ctx, database, func(e *engine.Engine, launch envs.Launch) error {
		launch.Source = []byte(shellChain(1, "true"))
		first, err := e.Envs.Launch(ctx, admin, launch)
		if err != nil {
			return err
		} else if err := playAgent(ctx, e, nil); err != nil {
			return err
		} else if _, err := e.Teardown.End(ctx, admin, first.ID, teardown.End{}); err != nil {
			return err
		} else if err := playAgent(ctx, e, nil); err != nil {
			return err
		}
		err = multiply(ctx, database, 10*live)
		for len(ids) < live && err == nil {
			var env envs.Environment
			launch.Name = fmt.Sprint("live-", len(ids))
			if env, err = e.Envs.Launch(ctx, admin, launch); err == nil {
				ids, err = append(ids, env.ID), playAgent(ctx, e, nil)
			}
		}
		return err
	})
	return home, ids, err
}

// playAgent claims the next run, and reports that it succeeded.
func playAgent(ctx context.Context, e *engine.Engine, outputs map[string]grain.Output) error {
	session := e.Dispatch.LocalSession()
	lease, err := session.Poll(ctx, "", rand.Text(), 0)
	if err != nil {
		return err
	} else if err := session.BeginApply(ctx, lease.Token, grain.Intent{NoChanges: true}); err != nil {
		return err
	}
	return session.Finish(ctx, lease.Token, grain.Result{Outcome: grain.Succeeded, Outputs: outputs})
}

// multiply copies the rows of the one environment that there is, since launching so many would take an hour.
// The copies fill the tables and indexes as real ones do, but what is sealed in them cannot be opened.
func multiply(ctx context.Context, database string, count int) error {
	db, err := sql.Open("sqlite3", database)
	if err != nil {
		return err
	}
	defer db.Close()
	for _, table := range []string{"environments", "revisions", "revision_snapshots", "instances", "configurations", "runs", "events", "audit"} {
		var columns string
		err := db.QueryRowContext(ctx, `SELECT group_concat(CASE WHEN name = 'id' OR name LIKE '%\_id' ESCAPE '\' OR name = 'token_hash'
			THEN printf('%s || %s', 'prefix', name) ELSE name END) FROM pragma_table_info(?)`, table).Scan(&columns)
		if err != nil {
			return err
		}
		// The prefix scatters the copies, as random ids would.
		_, err = db.ExecContext(ctx, `WITH RECURSIVE copies (n, prefix) AS (SELECT 1, '' UNION ALL
			SELECT n + 1, printf('%c%07x', 97 + n % 26, n * 2654435761 % 268435456) FROM copies WHERE n < ?)
			INSERT INTO `+table+` SELECT `+columns+` FROM copies, `+table+` WHERE n > 1`, count)
		if err != nil {
			return fmt.Errorf("copy %s: %w", table, err)
		}
	}
	return nil
}
