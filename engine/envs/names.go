package envs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/event"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/internal/validate"
	"github.com/torq-env/torq/store"
)

const maxNameLength = 100

func checkName(name string) error {
	unfit := func(r rune) bool { return !unicode.IsPrint(r) || r == '/' }
	if utf8.RuneCountInString(name) > maxNameLength || strings.ContainsFunc(name, unfit) ||
		name != strings.TrimSpace(name) || name != strings.TrimLeft(name, ".-") {
		return fmt.Errorf("%q cannot be an environment's name; use up to %d printable characters, "+
			"with no slash, no dot or hyphen first, and no space at either end", name, maxNameLength)
	}
	return nil
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

func defaultName(blueprintName, id string) string {
	stem := notInName.ReplaceAllString(strings.ToLower(blueprintName), "-")
	return cmp.Or(strings.Trim(stem[:min(len(stem), 40)], "-"), "env") + "-" + id[:4]
}

func checkNotAnID(tx *store.Tx, space, name string) error {
	if id, _ := tx.FindEnvironment(space, name); id == name {
		return fault.Taken("name", "%q is the id of another environment; choose another name", id)
	}
	return nil
}

func nameTaken(name string) error {
	return fault.Taken("name", "an environment named %q already exists, or was launched under that name; end it, or choose another name", name)
}

// Rename changes what an environment is called. Its templates go on reading the name that it was
// launched with, so that no resource and no state moves.
func (s *Service) Rename(ctx context.Context, caller access.Caller, ref, name string) (Environment, error) {
	if err := cmp.Or(caller.Need(access.Member), validate.NonEmptyLine("name", name), fault.InField("name", checkName(name))); err != nil {
		return Environment{}, err
	}
	find := func(tx *store.Tx) (string, error) {
		if err := tx.LockLaunches(caller.Space); err != nil {
			return "", err
		}
		return ByRef(caller, ref)(tx)
	}
	id, err := s.Change(ctx, find, func(ev event.Event) error {
		was := ev.Env.Name
		if err := caller.NeedOwnerOr(access.Admin, ev.Env); err != nil || name == was {
			return err
		} else if err := checkNotAnID(ev.Tx, ev.Env.Space, name); err != nil {
			return err
		}
		if err := ev.Tx.Rename(ev.Env, name); errors.Is(err, store.ErrNameTaken) {
			return nameTaken(name)
		} else if err != nil {
			return err
		}
		return ev.Record(caller.Name, "renamed", "", "from "+was+" to "+name)
	})
	if err != nil {
		return Environment{}, err
	}
	return s.Get(context.WithoutCancel(ctx), caller, id)
}
