package store

import (
	"cmp"
	"context"
	"slices"
)

// table is what backups and key rotation know of a table.
type table struct {
	name string
	// sealed are its BYTEA columns. The values of key, with slashes between them, are the row of their place.
	sealed, key []string
}

// tables come after those that they refer to. One that a migration drops stays here, for the backups that have it.
var tables = []table{
	{"settings", []string{"value"}, []string{"name"}},
	{name: "spaces"},
	{name: "snapshots"},
	{"snapshot_chunks", []string{"data"}, []string{"digest", "seq"}},
	{name: "uploads"},
	{name: "commit_snapshots"},
	{"users", []string{"password"}, []string{"name"}},
	{name: "memberships"},
	{name: "grants"},
	{name: "tokens"},
	{name: "sessions"},
	{name: "sign_in_attempts"},
	{name: "known_addresses"},
	{name: "audit"},
	{"repositories", []string{"secrets"}, []string{"id"}},
	{"blueprints", []string{"text"}, []string{"repository_id", "name"}},
	{name: "blueprint_policies"},
	{name: "agents"},
	{name: "agent_processes"},
	{"parameters", []string{"value"}, []string{"scope", "name"}},
	{"credentials", []string{"content"}, []string{"space", "name"}},
	{"webhooks", []string{"target"}, []string{"id"}},
	{"named_states", []string{"backend", "data"}, []string{"space", "name", "unit"}},
	{"environments", []string{"shell", "outputs", "instructions", "memory", "end_options"}, []string{"id"}},
	{name: "environment_labels"},
	{name: "named_state_holders"},
	{name: "expiry_warnings"},
	{name: "events"},
	{"readings", []string{"content"}, []string{"environment_id"}},
	{"inspections", []string{"content"}, []string{"environment_id", "number"}},
	{"revisions", []string{"content"}, []string{"environment_id", "number"}},
	{name: "revision_snapshots"},
	{"instances", []string{"outputs", "resources", "warnings", "backend", "provisioned", "applies", "files"}, []string{"id"}},
	{name: "state_claims"},
	{name: "held_resources"},
	{name: "foreign_resources"},
	{"configurations", []string{"spec", "code", "dependencies"}, []string{"id"}},
	{"runs", []string{"token"}, []string{"id"}},
	{"plans", []string{"review", "bundle"}, []string{"run_id"}},
	{"states", []string{"data"}, []string{"instance_id", "version"}},
	{"logs", []string{"data"}, []string{"run_id", "seq"}},
}

func isTable(name string) bool {
	return slices.ContainsFunc(tables, func(known table) bool { return known.name == name })
}

// presentTables names all that the database has, at whatever schema it is.
func (s *Store) presentTables(t *Tx) ([]string, error) {
	if s.postgres != nil {
		return all[string](t, `SELECT tablename FROM pg_tables WHERE schemaname = current_schema()`)
	}
	return all[string](t, `SELECT name FROM sqlite_master WHERE type = 'table'`)
}

// eachRow passes on a query's rows as they come, in the driver's types. The row is reused.
func (t *Tx) eachRow(ctx context.Context, query string, args []any, begin func([]column) error, take func(row []any) error) error {
	rows, err := t.tx.QueryContext(t.ctx, t.bind(query), args...)
	if err != nil {
		return classify(err)
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	if err != nil {
		return classify(err)
	}
	columns, row, targets := make([]column, len(types)), make([]any, len(types)), make([]any, len(types))
	for i, of := range types {
		columns[i], targets[i] = column{of.Name(), of.DatabaseTypeName() == "BYTEA"}, &row[i]
	}
	if begin != nil {
		err = begin(columns)
	}
	for err == nil && rows.Next() {
		err = cmp.Or(ctx.Err(), classify(rows.Scan(targets...)))
		if err == nil {
			err = take(row)
		}
	}
	if err != nil {
		return err
	}
	return classify(rows.Err())
}

type column struct {
	Name   string `json:"name"`
	Sealed bool   `json:"sealed,omitempty"`
}
