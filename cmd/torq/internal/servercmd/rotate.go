package servercmd

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/home"
	"github.com/torq-env/torq/cmd/torq/internal/view"
	"github.com/torq-env/torq/store"
)

// rotationReport is what `server rotate-key` prints as JSON.
type rotationReport struct {
	Values int `json:"values"`
	// Key is the file of the new key, and OldKey that of the old one, if torq keeps it.
	Key    string `json:"key"`
	OldKey string `json:"old_key,omitempty"`
}

func rotateKeyCommand(a *cli.App) *cobra.Command {
	var newKeyFile string
	cmd := cli.Command("rotate-key", "Seal all of a server's records with a new key", `
  torq server rotate-key
  torq server rotate-key --new-key new.key`,
		func(ctx context.Context, _ []string) error { return rotateKey(ctx, a, newKeyFile) })
	cmd.Long = cmd.Short + `.
The database is that of $TORQ_DATABASE_URL, or else the one in $TORQ_HOME, and no server may be using it.
It replaces secret.key in $TORQ_HOME. Where $TORQ_SECRET_KEY gives the key, name a file for the new one instead.
If it is cut short, run it again in the same way.`
	cmd.Flags().StringVar(&newKeyFile, "new-key", "", "with $TORQ_SECRET_KEY, the `FILE` of the new key, which is made if it is missing")
	return cmd
}

func rotateKey(ctx context.Context, a *cli.App, newKeyFile string) error {
	switch fromVariable := os.Getenv(home.KeyVariable) != ""; {
	case fromVariable && newKeyFile == "":
		return cli.Usagef("torq cannot change TORQ_SECRET_KEY for you; name a file for the new key with --new-key")
	case !fromVariable && newKeyFile != "":
		return cli.Usagef("--new-key is for a key that TORQ_SECRET_KEY gives; leave it out to have the key file replaced")
	}
	h, address, err := cli.FindDatabase()
	if err != nil {
		return err
	}
	release, err := lockHome(ctx, h)
	if err != nil {
		return err
	}
	defer release() //nolint:errcheck // exiting releases it too
	seal, err := store.ReadKeyCheck(ctx, address)
	if err != nil {
		return err
	} else if seal == nil {
		return store.ErrEmpty
	}
	report := rotationReport{Key: newKeyFile}
	if newKeyFile == "" {
		report.Key = h.KeyFile()
		if report.Values, err = reseal(ctx, a, h, address, seal, h.NextKeyFile()); err == nil {
			report.OldKey, err = h.PromoteKey()
		}
	} else {
		report.Values, err = reseal(ctx, a, h, address, seal, newKeyFile)
	}
	if err != nil {
		return err
	}
	return a.Show(report, report.describe)
}

// reseal saves the new key before any record depends on it. The file stays after a failure, since the commit may have
// succeeded all the same.
func reseal(ctx context.Context, a *cli.App, h home.Home, address string, seal store.KeyCheck, newKeyFile string) (values int, err error) {
	old, _ := home.ReadKey(newKeyFile)
	// If an earlier attempt committed, the records are already under the new key, and the remaining steps are repeated.
	resumed := seal.Matches(old.Bytes)
	if !resumed {
		if old, err = h.FindKey(seal, "the database"); err != nil {
			return 0, err
		}
	}
	next, err := home.EnsureKey(newKeyFile)
	if err != nil {
		return 0, err
	}
	if given, _ := h.ConfiguredKey(); bytes.Equal(given.Bytes, next.Bytes) {
		return 0, cli.Usagef("%s holds the present key; name another file, or remove it", newKeyFile)
	}
	rotation, err := store.RotateKey(ctx, address, old.Bytes, next.Bytes)
	if rotation.VacuumErr != nil {
		a.Warn("the database's free space may still hold values under the old key, until it is vacuumed: " + rotation.VacuumErr.Error())
	}
	return rotation.Values, err
}

func (r rotationReport) describe(w io.Writer) {
	fmt.Fprintf(w, "Sealed %s with the new key, which is in %s. Keep a copy in another place.\n", view.Count(r.Values, "value"), view.Plain(r.Key))
	if r.OldKey == "" {
		fmt.Fprintln(w, "Set TORQ_SECRET_KEY to it for every server, and start them.")
	} else {
		fmt.Fprintf(w, "The old key is in %s.\n", view.Plain(r.OldKey))
	}
	fmt.Fprintln(w, "Earlier backups need the old key. Take a new backup now.")
}

func rotateIssuerKeyCommand(a *cli.App) *cobra.Command {
	var rotation wire.IssuerRotation
	cmd := a.Connected("rotate-issuer-key", "Have a new key sign the runs' identity tokens", `
  torq server rotate-issuer-key
  torq server rotate-issuer-key --revoke   # the old key has leaked`,
		func(ctx context.Context, _ []string) error {
			if err := a.API.RotateIssuerKey(ctx, rotation); err != nil {
				return err
			}
			return a.Show(map[string]bool{"rotated": true, "revoked": rotation.Revoke}, func(w io.Writer) {
				old := "The old one stays published until the runs under way have ended."
				if rotation.Revoke {
					old = "The old ones are withdrawn, so a run that is under way may lose its access."
				}
				fmt.Fprintln(w, "A new key signs from now on. "+old)
			})
		})
	cmd.Long = cmd.Short + ".\nThe server keeps running, and a cloud that trusts it finds the new key by itself. It needs an admin of all spaces."
	cmd.Flags().BoolVar(&rotation.Revoke, "revoke", false, "withdraw the old keys at once")
	return cmd
}
