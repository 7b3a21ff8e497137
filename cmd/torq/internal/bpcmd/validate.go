package bpcmd

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/cmd/torq/internal/check"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/view"
	"github.com/torq-env/torq/grain/source"
)

// validationReport is what `bp validate -o json` prints for a file.
type validationReport struct {
	File        string        `json:"file"`
	Valid       bool          `json:"valid"`
	Diagnostics []diagnostic  `json:"diagnostics"`
	Inputs      []string      `json:"inputs"`
	Outputs     []string      `json:"outputs"`
	Grains      orderedGrains `json:"grains"`
	found       blueprint.Diagnostics
}

type diagnostic struct {
	Severity blueprint.Severity `json:"severity"`
	Line     int                `json:"line"`
	Column   int                `json:"column"`
	Message  string             `json:"message"`
}

// orderedGrains is a JSON object whose members keep the order of the file.
type orderedGrains []blueprint.Grain

func (grains orderedGrains) MarshalJSON() ([]byte, error) {
	members := make([][]byte, len(grains))
	for i, g := range grains {
		value, err := json.Marshal(struct {
			Kind      string   `json:"kind"`
			DependsOn []string `json:"depends_on"`
		}{g.Kind, append([]string{}, g.DependsOn...)})
		if err != nil {
			return nil, err
		}
		name, _ := json.Marshal(g.Name)
		members[i] = fmt.Appendf(nil, "%s:%s", name, value)
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(","))), nil
}

func validateCommand(a *cli.App) *cobra.Command {
	var strict bool
	var stores []string
	cmd := cli.Command("validate FILE...", "Report every mistake in blueprints; no server is needed", `
  torq bp validate blueprints/hello.yaml
  torq bp validate --strict blueprints/*.yaml --store infra=../infra -o json`,
		func(ctx context.Context, files []string) error {
			folders, err := StoreFolders(stores)
			if err != nil {
				return cli.Usage(err)
			}
			checker := check.New(ctx, check.Setting{Stores: folders, Exclude: cli.OwnFolders(), LookupEnv: os.LookupEnv, Read: Read})
			var failure error
			reports := make([]validationReport, len(files))
			for i, file := range files {
				reports[i] = validate(checker, file, strict)
				if ctx.Err() != nil {
					return ctx.Err()
				} else if !reports[i].Valid {
					failure = cli.Exit(cli.ExitUsage, nil)
				}
			}
			return errors.Join(failure, a.Show(reports, func(w io.Writer) {
				for _, v := range reports {
					view.Diagnostics(w, v.File, v.found)
				}
			}))
		})
	cmd.Long = cmd.Short + `.

Where it can see a source, it also checks that paths and hooks exist, that required variables are
given, and that inputs, outputs and nested blueprints match. It sees the blueprint's own repository,
and the stores that --store names.`
	cmd.Flags().BoolVar(&strict, "strict", false, "count warnings as errors")
	cmd.Flags().StringArrayVar(&stores, "store", nil, "where a store that a blueprint names is, as `NAME=DIR`")
	return cmd
}

// validate looks at the sources only once the file itself has no errors.
func validate(checker *check.Checker, file string, strict bool) validationReport {
	text, parsed, found := Read(file)
	if root, err := source.Root(file); err == nil && !found.HasErrors() {
		if more := checker.Blueprint(file, root, parsed); len(more) > 0 {
			found = blueprint.Annotate(file, text, append(found, more...))
		}
	}
	return reportValidation(file, parsed, found, strict)
}

func reportValidation(file string, parsed *blueprint.Blueprint, found blueprint.Diagnostics, strict bool) validationReport {
	v := validationReport{File: file, Diagnostics: []diagnostic{}, Inputs: []string{}, Outputs: []string{}, Grains: parsed.Grains, found: found}
	for i, d := range found {
		if strict {
			found[i].Severity = blueprint.SeverityError
		}
		v.Diagnostics = append(v.Diagnostics, diagnostic{found[i].Severity, d.Line, d.Column, d.Message})
	}
	v.Valid = !found.HasErrors()
	for _, input := range parsed.Inputs {
		v.Inputs = append(v.Inputs, input.Name)
	}
	for _, output := range parsed.Outputs {
		v.Outputs = append(v.Outputs, output.Name)
	}
	return v
}
