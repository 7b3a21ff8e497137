package view

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/torq-env/torq/api/wire"
)

const allSpaces = "*"

// SpaceName names a space within a sentence.
func SpaceName(space string) string {
	if space == allSpaces {
		return "all spaces"
	}
	return "the space " + Plain(space)
}

// TokenExpiry says when a token stops working.
func TokenExpiry(at *time.Time) string {
	switch {
	case at == nil:
		return "never"
	case at.After(time.Now()):
		return "in " + Duration(time.Until(*at))
	}
	return red.Render(Duration(time.Since(*at)) + " ago")
}

func Tokens(w io.Writer, tokens []wire.Token) {
	rows := [][]string{Header("NAME", "ROLE", "SPACE", "MADE BY", "EXPIRES")}
	for _, token := range tokens {
		if token.Space == allSpaces {
			token.Space = "(all)"
		}
		rows = append(rows, []string{
			Plain(token.Name), Plain(string(token.Role)), Plain(token.Space),
			cmp.Or(Plain(token.CreatedBy), "(server.json)"), TokenExpiry(token.ExpiresAt),
		})
	}
	Table(w, "", rows)
}

// Spaces writes a row for each space, and marks the current one.
func Spaces(w io.Writer, spaces []wire.Space, current string) {
	rows := [][]string{Header("NAME", "YOUR ROLE", "")}
	for _, space := range spaces {
		mark := ""
		if space.Name == current {
			mark = faint.Render("(current)")
		}
		rows = append(rows, []string{Plain(space.Name), Plain(string(space.Role)), mark})
	}
	Table(w, "", rows)
}

func SpaceLimits(w io.Writer, space string, limits wire.SpaceLimits) {
	const none = "no limit"
	most := func(count int) string {
		if count == 0 {
			return none
		}
		return strconv.Itoa(count)
	}
	fmt.Fprintf(w, "The limits of %s:\n", SpaceName(space))
	Table(w, "  ", [][]string{
		{"Longest duration", Plain(cmp.Or(limits.MaxDuration, none))},
		{"Live environments", most(limits.MaxEnvironments) + faint.Render(fmt.Sprintf(" (%d now)", limits.LiveEnvironments))},
		{"For one owner", most(limits.MaxPerOwner)},
	})
}

// UserRemoval writes what removing a user affects.
func UserRemoval(w io.Writer, program, name string, removal wire.UserRemoval) {
	list := func(heading string, things []wire.NameInSpace) {
		if len(things) > 0 {
			fmt.Fprintln(w, heading)
			for _, thing := range things {
				fmt.Fprintf(w, "  %s, in %s\n", Plain(thing.Name), SpaceName(thing.Space))
			}
			fmt.Fprintln(w)
		}
	}
	if len(removal.Tokens) > 0 {
		fmt.Fprintf(w, "Removing %s revokes these tokens, which came from them:\n", Plain(name))
		Tokens(w, removal.Tokens)
		fmt.Fprintln(w)
	}
	list("Their live environments pass to the admins:", removal.Environments)
	list("They were shown these agents' tokens, which keep working until `"+program+" agent create NAME --replace`:", removal.Agents)
}

func Grants(w io.Writer, grants []wire.Grant) {
	rows := [][]string{Header("NAME", "KIND", "ROLE")}
	for _, grant := range grants {
		kind := "user"
		if grant.Group != "" {
			kind = "group"
		}
		rows = append(rows, []string{Plain(grant.User + grant.Group), kind, Plain(grant.Role)})
	}
	Table(w, "", rows)
}

// Roles writes roles by space on one line.
func Roles(roles map[string]wire.Role) string {
	var parts []string
	for _, space := range slices.Sorted(maps.Keys(roles)) {
		where := space
		if space == allSpaces {
			where = SpaceName(space)
		}
		parts = append(parts, Plain(string(roles[space])+" in "+where))
	}
	return cmp.Or(strings.Join(parts, ", "), "no role")
}

func Users(w io.Writer, users []wire.User) {
	rows := [][]string{Header("NAME", "EMAIL", "GROUPS", "ROLES")}
	for _, user := range users {
		rows = append(rows, []string{Plain(user.Name), Plain(user.Email), Plain(strings.Join(user.Groups, ", ")), Roles(user.Roles)})
	}
	Table(w, "", rows)
}

// Audit writes a table of entries, each on one line so that none can pass for another.
func Audit(w io.Writer, entries []wire.AuditEntry, withSpace bool) {
	rows := [][]string{Header("TIME", "SPACE", "WHO", "DID", "TO", "DETAIL")}
	for _, entry := range entries {
		row := []string{entry.At.Local().Format(time.DateTime), strings.Replace(entry.Space, "*", "-", 1), cmp.Or(entry.Actor, "-"), entry.Action, entry.Target, entry.Detail}
		for i, cell := range row {
			row[i] = strings.Join(strings.Fields(Plain(cell)), " ")
		}
		rows = append(rows, row)
	}
	for i := 0; i < len(rows) && !withSpace; i++ {
		rows[i] = slices.Delete(rows[i], 1, 2)
	}
	Table(w, "", rows)
}
