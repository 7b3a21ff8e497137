// Package setupcmd has the commands that set up and check this machine: init, doctor, tool and version.
package setupcmd

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/view"
	"github.com/torq-env/torq/samples"
)

const (
	starterBlueprint = "blueprints/hello.yaml"
	schemaFile       = "blueprint.schema.json"
)

// initReport is what `init` prints as JSON. The files' paths start at Dir.
type initReport struct {
	Dir       string   `json:"dir"`
	Blueprint string   `json:"blueprint"`
	Written   []string `json:"written"`
	Unchanged []string `json:"unchanged"`
}

func InitCommand(a *cli.App) *cobra.Command {
	cmd := cli.Command("init [DIR]", "Write a small blueprint repository that runs with no cloud account", `
  torq init
  torq init my-blueprints`,
		func(_ context.Context, args []string) error {
			dir := filepath.Clean(cmp.Or(cli.OptionalArg(args, 0), "."))
			report, err := writeStarter(dir)
			if err != nil {
				return err
			}
			return a.Show(report, func(w io.Writer) { view.Starter(w, cli.Program(), dir, report.Blueprint, report.Written) })
		})
	cmd.Long = cmd.Short + `.

DIR is this folder unless given, and is made if need be. If a file of yours is in the way, nothing is written.`
	return cmd
}

// starterFiles are the first sample, what it refers to, and the schema that its first line names.
func starterFiles() (map[string][]byte, error) {
	files := map[string][]byte{schemaFile: blueprint.Schema()}
	for _, root := range []string{starterBlueprint, "icons/hello.svg", "live", "modules", "root.hcl"} {
		if err := fs.WalkDir(samples.Files, root, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				files[name], err = samples.Files.ReadFile(name)
			}
			return err
		}); err != nil {
			return nil, err
		}
	}
	files[starterBlueprint] = append([]byte("# yaml-language-server: $schema=../"+schemaFile+"\n\n"), files[starterBlueprint]...)
	return files, nil
}

// writeStarter writes nothing if any file would be replaced: with the user's own root.hcl, the sample would run
// against their backend.
func writeStarter(dir string) (initReport, error) {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return initReport{}, cli.Usagef("%s is not a folder; name one, new or not, as in `%s init my-blueprints`", dir, cli.Program())
	}
	files, err := starterFiles()
	if err != nil {
		return initReport{}, err
	}
	report := initReport{Blueprint: starterBlueprint, Written: []string{}, Unchanged: []string{}}
	if report.Dir, err = filepath.Abs(dir); err != nil {
		return report, err
	}
	var inTheWay []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		path := filepath.Join(dir, name)
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			report.Written = append(report.Written, name)
		} else if err != nil {
			return report, fmt.Errorf("nothing was written: %w; name another folder", err)
		} else if content, err := os.ReadFile(path); err == nil && bytes.Equal(content, files[name]) {
			report.Unchanged = append(report.Unchanged, name)
		} else {
			inTheWay = append(inTheWay, path)
		}
	}
	if len(inTheWay) > 0 {
		return report, fmt.Errorf("nothing was written, since that would replace %s\nName a new folder, as in `%s init my-blueprints`",
			strings.Join(inTheWay, ", "), cli.Program())
	}
	for _, name := range report.Written {
		if err := createFile(filepath.Join(dir, name), files[name]); err != nil {
			return report, fmt.Errorf("write the repository: %w", err)
		}
	}
	return report, nil
}

// createFile removes a partly written file, which would block the next attempt.
func createFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}
