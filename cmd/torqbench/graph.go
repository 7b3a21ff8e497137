package main

import (
	"fmt"
	"strings"
)

const module = `terraform {
  required_providers {
    random = { source = "hashicorp/random" }
  }
}

variable "upstream" {
  type    = list(string)
  default = []
}

variable "edition" {
  type    = string
  default = "1"
}

resource "random_id" "this" {
  byte_length = 8
  keepers     = { upstream = join(",", var.upstream), edition = var.edition }
}

output "id" { value = random_id.this.hex }
`

const (
	blueprintFile = "blueprints/bench.yaml"
	grainHead     = "  %s:\n    kind: terragrunt\n    tf-version: " + terraformVersion + "\n    tg-version: " + terragruntVersion + "\n    spec:\n"
)

// graph is layers of units, each wired to all of the layer before.
type graph struct {
	layers, width int
	// distinct gives each unit a module of its own, so that no init can serve two.
	distinct bool
}

// addModule adds a unit's module to files, and returns the configuration that names it.
func (g graph) addModule(files map[string]string, unit string) string {
	folder := "module"
	if g.distinct {
		folder = "modules/" + unit
	}
	files[folder+"/main.tf"] = "# " + folder + "\n" + module
	return fmt.Sprintf("terraform {\n  source = %q\n}\n", "../../"+folder)
}

func (g graph) size() int { return g.layers * g.width }

// each marks as the leaf the last unit, which the input edition reaches.
func (g graph) each(visit func(name string, upstream []string, leaf bool)) {
	var upstream []string
	for layer := range g.layers {
		var names []string
		for place := range g.width {
			names = append(names, fmt.Sprintf("u%d_%d", layer, place))
			visit(names[place], upstream, layer == g.layers-1 && place == g.width-1)
		}
		upstream = names
	}
}

// asTree joins the units with dependency blocks, and has a blueprint that runs them all as one grain.
func (g graph) asTree() map[string]string {
	files := map[string]string{
		blueprintFile: "spec_version: 2\ngrains:\n" + fmt.Sprintf(grainHead, "tree") + "      source: {path: live}\n      modules: all\n",
	}
	g.each(func(name string, upstream []string, leaf bool) {
		config, ids, edition := g.addModule(files, name), make([]string, len(upstream)), `"1"`
		for i, other := range upstream {
			config += fmt.Sprintf("dependency %q {\n  config_path = \"../%[1]s\"\n}\n", other)
			ids[i] = "dependency." + other + ".outputs.id"
		}
		if leaf {
			edition = `get_env("EDITION", "1")`
		}
		files["live/"+name+"/terragrunt.hcl"] = config + fmt.Sprintf("inputs = {\n  upstream = [%s]\n  edition  = %s\n}\n", strings.Join(ids, ", "), edition)
	})
	return files
}

// asGrains makes each unit a grain, and wires them in the blueprint.
func (g graph) asGrains() map[string]string {
	files := map[string]string{blueprintFile: "spec_version: 2\ninputs:\n  edition: {default: 1}\ngrains:\n"}
	g.each(func(name string, upstream []string, leaf bool) {
		ids, edition := make([]string, len(upstream)), "1"
		for i, other := range upstream {
			ids[i] = "<< .grains." + other + ".outputs.id >>"
		}
		if leaf {
			edition = "<< .inputs.edition >>"
		}
		files["live/"+name+"/terragrunt.hcl"] = g.addModule(files, name)
		files[blueprintFile] += fmt.Sprintf(grainHead+"      source: {path: live/%[1]s}\n      inputs:\n        - upstream: [%s]\n        - edition: %s\n",
			name, strings.Join(ids, ", "), edition)
	})
	return files
}
