package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/jmoiron/sqlx"
	"github.com/pressly/goose/v3"
)

// migration17 is in Go, since SQLite and PostgreSQL share no SQL for JSON. Like a file of SQL it is never edited once
// released, so it uses none of the store's own types or queries.
func migration17() *goose.Migration {
	return goose.NewGoMigration(17, &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
		m := migrating{ctx, tx}
		for _, step := range []func() error{m.giveAgentsTheirLabels, m.bindCollaborators, m.traceTokensToUsers} {
			if err := step(); err != nil {
				return err
			}
		}
		return nil
	}}, nil)
}

type migrating struct {
	ctx context.Context
	tx  *sql.Tx
}

func migratingRows[T any](m migrating, query string, args ...any) (found []T, err error) {
	rows, err := m.tx.QueryContext(m.ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	return found, errors.Join(sqlx.StructScan(rows, &found), rows.Err())
}

// giveAgentsTheirLabels is for those that could claim any. A process that has stopped leaves no record, so the labels
// by which an agent took runs count too.
func (m migrating) giveAgentsTheirLabels() error {
	type agent struct{ space, name string }
	reports, err := migratingRows[struct{ Space, Agent, Labels string }](m, `SELECT space, agent, labels FROM agent_processes
		UNION SELECT space, agent, selectors FROM runs r WHERE claimed_at > 0 AND NOT pinned
		AND NOT EXISTS (SELECT 1 FROM agent_processes p WHERE p.space = r.space AND p.agent = r.agent)`)
	labels := map[agent][]string{}
	for _, report := range reports {
		var reported []string
		err = errors.Join(err, json.Unmarshal([]byte(report.Labels), &reported))
		if of := (agent{report.Space, report.Agent}); len(reported) > 0 {
			labels[of] = append(labels[of], reported...)
		}
	}
	for of, all := range labels {
		text, _ := json.Marshal(slices.Compact(slices.Sorted(slices.Values(all))))
		_, failed := m.tx.ExecContext(m.ctx, `UPDATE agents SET labels = $1 WHERE space = $2 AND name = $3 AND labels = '[]'`, string(text), of.space, of.name)
		err = errors.Join(err, failed)
	}
	return err
}

func (m migrating) bindCollaborators() error {
	shared, err := migratingRows[struct {
		ID, Details string
		Created     int64
	}](m, `SELECT id, details, created_at AS created FROM environments WHERE details <> '{}'`)
	for i := 0; i < len(shared) && err == nil; i++ {
		env := shared[i]
		var whole map[string]json.RawMessage
		var named struct {
			OnBehalfOf    string `json:"on_behalf_of"`
			Collaborators struct{ People []string }
		}
		if err := errors.Join(json.Unmarshal([]byte(env.Details), &whole), json.Unmarshal([]byte(env.Details), &named)); err != nil {
			return err
		}
		ids := map[string]string{}
		for _, person := range slices.DeleteFunc(append(named.Collaborators.People, named.OnBehalfOf), func(person string) bool { return person == "" }) {
			bound, err := m.idOf(person, env.Created)
			if err != nil {
				return err
			}
			maps.Copy(ids, bound)
		}
		if len(ids) > 0 {
			whole["user_ids"], _ = json.Marshal(ids)
			text, _ := json.Marshal(whole)
			_, err = m.tx.ExecContext(m.ctx, `UPDATE environments SET details = $1 WHERE id = $2`, string(text), env.ID)
		}
	}
	return err
}

// idOf binds a person to nobody if a user of that name or email has been removed since the launch.
func (m migrating) idOf(person string, launchedAt int64) (map[string]string, error) {
	found, err := migratingRows[struct{ ID string }](m, `SELECT '' AS id FROM audit removal WHERE space = '*' AND action = 'user_removed' AND at >= $1
		AND (target = $2 OR EXISTS (SELECT 1 FROM audit WHERE space = '*' AND action IN ('user_created', 'user_changed') AND target = removal.target
			AND at <= removal.at AND LOWER(detail || ';') LIKE '%email: ' || LOWER($2) || ';%'))
		UNION SELECT id FROM users WHERE name = $2 OR LOWER(email) = LOWER($2)
		UNION SELECT 'token:' || name FROM tokens WHERE role <> '' AND name = $2 ORDER BY id`, launchedAt, person)
	if len(found) == 0 {
		return nil, err
	}
	return map[string]string{person: found[0].ID}, err
}

// traceTokensToUsers is for the tokens that tokens made.
func (m migrating) traceTokensToUsers() error {
	const maker = `FROM tokens maker WHERE maker.maker_id <> '' AND maker.name = tokens.created_by
		AND maker.space IN (tokens.space, '*') AND maker.created_at <= tokens.created_at`
	for {
		result, err := m.tx.ExecContext(m.ctx, `UPDATE tokens SET maker_id = (SELECT MIN(maker.maker_id) `+maker+`)
			WHERE role <> '' AND maker_id = '' AND EXISTS (SELECT 1 `+maker+`)`)
		if err != nil {
			return err
		} else if traced, err := result.RowsAffected(); traced == 0 {
			return err
		}
	}
}
