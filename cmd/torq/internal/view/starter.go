package view

import (
	"fmt"
	"io"
	"path/filepath"
)

// Starter writes what `torq init` put in dir, and what to do with it.
func Starter(w io.Writer, program, dir, blueprint string, written []string) {
	place := Plain(dir)
	if dir == "." {
		place = "this folder"
	}
	if len(written) == 0 {
		fmt.Fprintf(w, "The blueprint repository is in %s already.\n", place)
	} else {
		fmt.Fprintf(w, "Wrote a blueprint repository in %s (%s).\n\n", place, Count(len(written), "file"))
		Table(w, "  ", [][]string{
			{blueprint, "four grains that build a web page on this machine"},
			{"live/, root.hcl", "their Terragrunt units"},
			{"modules/", "the Terraform modules behind those"},
			{"blueprint.schema.json", "completion and checks in your editor"},
		})
	}
	file := Quote(filepath.Join(dir, blueprint))
	suggestions(w, [][2]string{
		{program + " env start " + file, "launch it"},
		{program + " bp validate " + file, "check it after an edit"},
	})
}
