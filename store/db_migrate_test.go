package store

import (
	"testing"

	"github.com/torq-env/torq/store/storetest"
)

// upgraded loads rows at the first release's schema, and opens the database at the newest.
func upgraded(t *testing.T, address string, statements ...string) database {
	t.Helper()
	check(t, withExclusiveStore(t.Context(), address, "make", key, func(s *Store) error {
		check(t, s.migrate(t.Context(), 14))
		return s.writeOffline(t.Context(), func(tx *Tx) error {
			for _, statement := range statements {
				check(t, tx.exec(statement))
			}
			return nil
		})
	}))
	return openAt(t, address)
}

func oldEnvironment(id, owner, details string) string {
	return `INSERT INTO environments (id, space, name, blueprint, repository, launch_key, owner, revision, created_at, latest_expiry, status, expires_at, details)
		VALUES ('` + id + `', 'default', '` + id + `', 'web', '', '', '` + owner + `', 1, 20, 0, 'active', 0, '` + details + `')`
}

func TestOwnersAndCollaboratorsGetTheirIDsAtAnUpgrade(t *testing.T) {
	t.Parallel()
	address := storetest.Address(t)
	// At 30, after the launches, lee and kim were removed. At 40 another lee came.
	db := upgraded(t, address,
		`INSERT INTO users (name, email, password, created_at) VALUES ('dana', 'dana@example.com', '', 10), ('lee', '', '', 40)`,
		`INSERT INTO audit (id, seq, at, space, actor, action, target, environment_id, detail) VALUES
				('1', 0, 5, '*', 'admin', 'user_created', 'kim', '', 'password set; email: Kim@example.com; groups: none'),
				('2', 0, 30, '*', 'admin', 'user_removed', 'kim', '', ''), ('3', 1, 30, '*', 'admin', 'user_removed', 'lee', '', '')`,
		`INSERT INTO tokens (hash, name, space, role, created_by, created_at, expires_at) VALUES ('1', 'first', '*', 'admin', 'dana', 11, 0),
				('2', 'second', 'default', 'admin', 'first', 12, 0), ('3', 'third', 'default', 'viewer', 'second', 13, 0),
				('4', 'left', 'default', 'viewer', 'lee', 14, 0), ('5', 'root', 'default', 'viewer', 'admin', 14, 0)`,
		oldEnvironment("a", "dana", `{}`), oldEnvironment("b", "lee", `{}`), oldEnvironment("c", "kim", `{}`),
		oldEnvironment("d", "ci", `{"on_behalf_of":"DANA@example.com","collaborators":{"people":["dana","lee","kim@example.com","later","second"]},"labels":[{"name":"a","value":"b"}]}`))
	dana := read(db, func(tx *Tx) (User, error) { return tx.User("dana") }).ID
	equal(t, []string{db.load("a").OwnerID, db.load("b").OwnerID, db.load("c").OwnerID, db.load("d").OwnerID}, []string{dana, "", "", "token:ci"})
	equal(t, db.load("d").Details, Details{
		OnBehalfOf: "DANA@example.com", Collaborators: Collaborators{People: []string{"dana", "lee", "kim@example.com", "later", "second"}}, Labels: []Label{{"a", "b"}},
		UserIDs: map[string]string{"DANA@example.com": dana, "dana": dana, "lee": "", "kim@example.com": "", "second": "token:second"},
	})
	makers := map[string]string{}
	for _, token := range read(db, (*Tx).Tokens) {
		makers[token.Name] = token.MakerID
	}
	equal(t, makers, map[string]string{"first": dana, "second": dana, "third": dana, "left": "", "root": ""})
}

func TestAgentsKeepTheLabelsThatTheyLastReportedAtAnUpgrade(t *testing.T) {
	t.Parallel()
	address := storetest.Address(t)
	db := upgraded(t, address,
		`INSERT INTO agents (space, name, token_hash, labels) VALUES
				('default', 'pool', '1', '[]'), ('default', 'fixed', '2', '["a","b"]'), ('default', 'stopped', '3', '[]'), ('default', 'unseen', '4', '[]')`,
		`INSERT INTO agent_processes (space, agent, id, labels, max_runs, version, draining, seen_at) VALUES
				('default', 'pool', '1', '["gpu","eu"]', 1, '', FALSE, 1), ('default', 'pool', '2', '["eu"]', 1, '', FALSE, 1), ('default', 'fixed', '1', '["a"]', 1, '', FALSE, 1)`,
		oldEnvironment("e", "ci", `{}`),
		`INSERT INTO instances (id, environment_id, name, parent, grain, matrix_key, matrix_values, max_parallel, unit, position, kind, depends_on, past, status)
				VALUES ('i', 'e', 'app', '', 'app', '', '{}', 0, '', 0, 'shell', '[]', '{}', 'deployed')`,
		`INSERT INTO configurations (id, instance_id, revision, agent, selectors, repository, commit_hash, tools, spec) VALUES ('c', 'i', 1, '', '[]', '', '', '{}', '')`,
		`INSERT INTO runs (id, environment_id, instance_id, configuration_id, action, agent, queued_at, claimed_at, closed_at, selectors, pinned) VALUES
				('1', 'e', 'i', 'c', 'deploy', 'stopped', 1, 2, 3, '["aws"]', FALSE), ('2', 'e', 'i', 'c', 'deploy', 'stopped', 1, 2, 3, '["inherited"]', TRUE),
				('3', 'e', 'i', 'c', 'deploy', 'pool', 1, 2, 3, '["given-up"]', FALSE), ('4', 'e', 'i', 'c', 'deploy', 'unseen', 1, 0, 3, '["wanted"]', FALSE)`)
	labels := map[string][]string{}
	for _, agent := range read(db, func(tx *Tx) ([]Agent, error) { return tx.Agents("default") }) {
		labels[agent.Name] = agent.Labels
	}
	equal(t, labels, map[string][]string{"pool": {"eu", "gpu"}, "fixed": {"a", "b"}, "stopped": {"aws"}, "unseen": nil})
}
