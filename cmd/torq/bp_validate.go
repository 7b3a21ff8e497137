package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

// verdict is what `bp validate -o json` prints for a file.
type verdict struct {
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
		members[i] = fmt.Appendf(nil, "%s:%s", textValue(g.Name), value)
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(","))), nil
}

func (a *app) validateCommand() *cobra.Command {
	var strict bool
	cmd := command("validate FILE...", "Report every mistake in blueprints; no server is needed", `
  torq bp validate samples/blueprints/hello.yaml
  torq bp validate --strict blueprints/*.yaml -o json`,
		func(_ context.Context, files []string) error {
			var failure error
			verdicts := make([]verdict, len(files))
			for i, file := range files {
				_, parsed, found := readBlueprint(file)
				if verdicts[i] = judge(file, parsed, found, strict); !verdicts[i].Valid {
					failure = &exitError{status: exitUsage}
				}
			}
			return errors.Join(failure, show(a, verdicts, func(w io.Writer) {
				for _, v := range verdicts {
					view.Diagnostics(w, v.File, v.found)
				}
			}))
		})
	cmd.Flags().BoolVar(&strict, "strict", false, "count warnings as errors")
	return cmd
}

func judge(file string, parsed *blueprint.Blueprint, found blueprint.Diagnostics, strict bool) verdict {
	v := verdict{File: file, Diagnostics: []diagnostic{}, Inputs: []string{}, Outputs: []string{}, Grains: parsed.Grains, found: found}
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
