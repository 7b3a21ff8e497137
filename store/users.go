package store

import "time"

// User is a user's record.
type User struct {
	Name, Email string
	Groups      []string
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

// User returns a user by name.
func (t *Tx) User(name string) (User, error) {
	row, err := get[struct {
		Email     string
		CreatedAt millis `db:"created_at"`
	}](t, `SELECT email, created_at FROM users WHERE name = ?`, name)
	if err != nil {
		return User{}, err
	}
	user := User{Name: name, Email: row.Email, CreatedAt: row.CreatedAt.time()}
	if user.Groups, err = all[string](t, `SELECT group_name FROM memberships WHERE user_name = ? ORDER BY group_name`, name); err != nil {
		return User{}, err
	}
	user.Grants, err = all[Grant](t, `SELECT user_name, group_name, space, role FROM grants WHERE user_name = ?
		OR user_name = '' AND group_name IN (SELECT group_name FROM memberships WHERE user_name = ?)`, name, name)
	return user, err
}
