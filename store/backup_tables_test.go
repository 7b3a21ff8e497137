package store

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store/storetest"
)

func TestBackupAndRotationKnowEveryTableAndSealedColumn(t *testing.T) {
	t.Parallel()
	db := openAt(t, sqliteAddress(t))
	for _, name := range storetest.Tables(t, db.path) {
		if strings.HasPrefix(name, "river_") || strings.HasPrefix(name, "sqlite_") || name == "goose_db_version" {
			continue
		}
		at := slices.IndexFunc(tables, func(known table) bool { return known.name == name })
		if at < 0 {
			t.Fatalf("add %s to tables", name)
		}
		texts := func(query string) []string {
			return read(db, func(tx *Tx) ([]string, error) { return all[string](tx, query, name) })
		}
		if sealed := texts(`SELECT name FROM pragma_table_info(?) WHERE type IN ('BYTEA', 'BLOB') ORDER BY cid`); !slices.Equal(sealed, tables[at].sealed) {
			t.Errorf("the sealed columns of %s are %v, and tables has %v", name, sealed, tables[at].sealed)
		}
		for _, parent := range texts(`SELECT "table" FROM pragma_foreign_key_list(?)`) {
			if !slices.ContainsFunc(tables[:at], func(known table) bool { return known.name == parent }) {
				t.Errorf("%s refers to %s, and must come after it in tables", name, parent)
			}
		}
	}
}

// fill has every sealed column written as torq writes it.
func (db database) fill() Run {
	db.t.Helper()
	run := db.create("e1")
	db.upload("tree", 2)
	chunks := make([]grain.LogChunk, rotationPageSize+1)
	for i := range chunks {
		chunks[i] = grain.LogChunk{Seq: i, Text: "line"}
	}
	db.write(func(tx *Tx) error {
		return errors.Join(
			tx.AddUser("dana", PasswordHash{}, now),
			tx.SaveRepository(Repository{ID: "r1", Space: "default", Name: "infra", Head: Head{Snapshot: "tree"}}),
			tx.SetBlueprints("r1", []BlueprintFile{{Name: "wéb \"1\"", Text: []byte("text")}}),
			tx.SetPolicy("r1", "web", Policy{}),
			tx.SetParameter(Parameter{Scope: Account, Name: "region", Value: "eu", Sensitive: true, UpdatedAt: now}),
			tx.SetCredential("default", "aws", Credential{}),
			tx.AddWebhook(Webhook{ID: "w1", Space: "default", Name: "chat"}),
			tx.SetNamedState(StateName{"default", "shared", ""}, NamedState{Serial: 1<<62 + 1}, []byte("named")),
			tx.SetOutputs("e1", nil), tx.SetInstructions("e1", "read"), tx.SetRandomValues("e1", nil), tx.SetCapturedSecrets("e1", CapturedSecrets{}),
			tx.AddInspection("e1", 1, Inspection{}),
			tx.SetInstanceOutputs(run.InstanceID, nil), tx.SetResources(run.InstanceID, nil), tx.SetWarnings(run.InstanceID, nil),
			tx.SetProvisioned(run.InstanceID, Provisioned{}), tx.SetApplies(run.InstanceID, Applies{}), tx.SetFiles(run.InstanceID, []byte("files")),
			tx.SetDependencies(run.ConfigurationID, nil), tx.SetEndOptions("e1", []string{"-refresh=false"}),
			tx.ClaimState(run.InstanceID, grain.Backend{Type: "http", Address: "there"}, ""),
			tx.SetClaimed(run, "", "request", "token", now),
			tx.SavePlan(run, grain.Plan{Digest: "p", Bundle: []byte("bundle")}),
			tx.AddState(run, grain.State{}, []byte("state"), false, now),
			tx.AppendLog(run, chunks, now),
		)
	})
	return run
}

// sealedValues returns them by their places.
func (db database) sealedValues() map[place][]byte {
	db.t.Helper()
	values := map[place][]byte{}
	for _, table := range tables {
		for _, column := range table.sealed {
			before := len(values)
			check(db.t, db.Read(db.t.Context(), func(tx *Tx) error {
				query := `SELECT ` + column + `, ` + strings.Join(table.key, ", ") + ` FROM ` + table.name + ` WHERE ` + column + ` IS NOT NULL`
				return tx.eachRow(tx.ctx, query, nil, nil, func(row []any) error {
					values[placeOf(table.name, column, row[1:])] = row[0].([]byte)
					return nil
				})
			}))
			if len(values) == before {
				db.t.Fatalf("have fill write %s.%s", table.name, column)
			}
		}
	}
	return values
}
