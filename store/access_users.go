package store

import "time"

type User struct {
	// ID is never reused, though a name may be.
	ID, Name, Email string
	Groups          []string
	// Grants are the user's own, and those of their groups.
	Grants    []Grant
	CreatedAt time.Time
}

// Grant is the role of a user, or of a group, in a space.
type Grant struct {
	User        string `db:"user_name"`
	Group       string `db:"group_name"`
	Space, Role string
}

func (t *Tx) User(name string) (User, error) {
	user, err := first(allRecords[User](t, `SELECT id, name, email, created_at FROM users WHERE name = ?`, name))
	if err != nil {
		return User{}, err
	}
	user.Groups, err = all[string](t, `SELECT group_name FROM memberships WHERE user_name = ? ORDER BY group_name`, name)
	if err != nil {
		return User{}, err
	}
	user.Grants, err = all[Grant](t, `SELECT user_name, group_name, space, role FROM grants WHERE user_name = ?
		OR user_name = '' AND group_name IN (SELECT group_name FROM memberships WHERE user_name = ?)`, name, name)
	return user, err
}

func (t *Tx) Users() ([]User, error) {
	names, err := all[string](t, `SELECT name FROM users ORDER BY name`)
	users := make([]User, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		users[i], err = t.User(names[i])
	}
	return users, err
}

// UsersKnownAs lists the users whose name or email equals text, ignoring case.
func (t *Tx) UsersKnownAs(text string) ([]string, error) {
	return all[string](t, `SELECT name FROM users WHERE LOWER(name) = LOWER(?) OR LOWER(email) = LOWER(?)`, text, text)
}

// PasswordHash is an Argon2id hash with its parameters.
type PasswordHash struct {
	Salt, Key         []byte
	Passes, MemoryKiB uint32
}

// AddUser adds a user with no email, group or role.
func (t *Tx) AddUser(name string, password PasswordHash, now time.Time) error {
	sealed := sealJSON(t, place{"users.password", name}, password)
	return t.exec(`INSERT INTO users (id, name, email, password, created_at) VALUES (?, ?, '', ?, ?)`,
		"user:"+NewID(), name, sealed, now)
}

func (t *Tx) Password(name string) (PasswordHash, error) {
	return querySealedJSON[PasswordHash](t, place{"users.password", name}, `SELECT password FROM users WHERE name = ?`, name)
}

// SetPassword replaces a user's password, and clears their failed attempts. It ends all their sign-ins except the one
// whose secret is keep.
func (t *Tx) SetPassword(name string, password PasswordHash, keep string) error {
	sealed := sealJSON(t, place{"users.password", name}, password)
	if err := t.exec(`UPDATE users SET password = ? WHERE name = ?`, sealed, name); err != nil {
		return err
	}
	if err := t.exec(`DELETE FROM sign_in_attempts WHERE name_hash = ?`, hash(name)); err != nil {
		return err
	}
	return t.exec(`DELETE FROM tokens WHERE role = '' AND name = ? AND hash <> ?`, name, hash(keep))
}

func (t *Tx) SetEmail(name, email string) error {
	return t.exec(`UPDATE users SET email = ? WHERE name = ?`, email, name)
}

func (t *Tx) SetGroups(name string, groups []string) error {
	err := t.exec(`DELETE FROM memberships WHERE user_name = ?`, name)
	for i := 0; i < len(groups) && err == nil; i++ {
		err = t.exec(`INSERT INTO memberships (user_name, group_name) VALUES (?, ?) ON CONFLICT DO NOTHING`, name, groups[i])
	}
	return err
}

// RemoveUser removes a user, with their grants and sign-ins.
func (t *Tx) RemoveUser(name string) error {
	return t.execEach(name,
		`DELETE FROM grants WHERE user_name = ? AND group_name = ''`,
		`DELETE FROM tokens WHERE role = '' AND name = ?`,
		`DELETE FROM users WHERE name = ?`)
}

// Grants lists the grants of one space, users first.
func (t *Tx) Grants(space string) ([]Grant, error) {
	return all[Grant](t, `SELECT user_name, group_name, space, role FROM grants WHERE space = ? ORDER BY group_name, user_name`, space)
}

// SetGrant replaces the role of a user or a group in a space. An empty role takes it away.
func (t *Tx) SetGrant(grant Grant) error {
	err := t.exec(`DELETE FROM grants WHERE user_name = ? AND group_name = ? AND space = ?`, grant.User, grant.Group, grant.Space)
	if err != nil || grant.Role == "" {
		return err
	}
	return t.exec(`INSERT INTO grants (user_name, group_name, space, role) VALUES (?, ?, ?, ?)`, grant.User, grant.Group, grant.Space, grant.Role)
}
