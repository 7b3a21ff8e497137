package main

import (
	"fmt"
	"strings"
)

// moduleFrame takes a provider, a resource's type, and its arguments.
const moduleFrame = `terraform {
  required_providers {
    %[1]s = { source = "hashicorp/%[1]s" }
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

locals {
  marks = { upstream = sha1(join(",", var.upstream)), edition = var.edition }
}

resource %[2]q "this" {
  %[3]s
}

output "id" { value = %[2]s.this.id }
`

const (
	blueprintFile = "blueprints/bench.yaml"
	grainHead     = "  %s:\n    kind: terragrunt\n    tf-version: " + terraformVersion + "\n    tg-version: " + terragruntVersion + "\n    spec:\n"
)

// graph is layers of units, each wired to all of the layer before.
type graph struct {
	layers, width int
	// aws gives each unit a type of its own from that provider, in place of a random_id.
	aws bool
}

// addModule adds the module of the unit with that number to files, and returns the configuration that names it.
func (g graph) addModule(files map[string]string, unit string, number int) string {
	module := fmt.Sprintf(moduleFrame, "random", "random_id", "byte_length = 8\n  keepers = local.marks")
	if g.aws {
		resource := awsResources[number]
		module = fmt.Sprintf(moduleFrame, "aws", resource.kind, resource.arguments+"\n  tags = local.marks")
	}
	files["modules/"+unit+"/main.tf"] = "# " + unit + "\n" + module
	return fmt.Sprintf("terraform {\n  source = %q\n}\n", "../../modules/"+unit)
}

func (g graph) size() int { return g.layers * g.width }

// each numbers the units from 0. The last is the leaf, which the input edition reaches.
func (g graph) each(visit func(name string, number int, upstream []string)) {
	var upstream []string
	for layer := range g.layers {
		var names []string
		for place := range g.width {
			names = append(names, fmt.Sprintf("u%d_%d", layer, place))
			visit(names[place], layer*g.width+place, upstream)
		}
		upstream = names
	}
}

// asTree joins the units with dependency blocks, and has a blueprint that runs them all as one grain.
func (g graph) asTree() map[string]string {
	files := map[string]string{
		blueprintFile: "spec_version: 2\ngrains:\n" + fmt.Sprintf(grainHead, "tree") + "      source: {path: live}\n      modules: all\n",
	}
	g.each(func(name string, number int, upstream []string) {
		config, ids, edition := g.addModule(files, name, number), make([]string, len(upstream)), `"1"`
		for i, other := range upstream {
			config += fmt.Sprintf("dependency %q {\n  config_path = \"../%[1]s\"\n}\n", other)
			ids[i] = "dependency." + other + ".outputs.id"
		}
		if number == g.size()-1 {
			edition = `get_env("EDITION", "1")`
		}
		files["live/"+name+"/terragrunt.hcl"] = config + fmt.Sprintf("inputs = {\n  upstream = [%s]\n  edition  = %s\n}\n",
			strings.Join(ids, ", "), edition)
	})
	return files
}

// asGrains makes each unit a grain, and wires them in the blueprint.
func (g graph) asGrains() map[string]string {
	files := map[string]string{blueprintFile: "spec_version: 2\ninputs:\n  edition: {default: 1}\ngrains:\n"}
	g.each(func(name string, number int, upstream []string) {
		ids, edition := make([]string, len(upstream)), "1"
		for i, other := range upstream {
			ids[i] = "<< .grains." + other + ".outputs.id >>"
		}
		if number == g.size()-1 {
			edition = "<< .inputs.edition >>"
		}
		files["live/"+name+"/terragrunt.hcl"] = g.addModule(files, name, number)
		files[blueprintFile] += fmt.Sprintf(grainHead+"      source: {path: live/%[1]s}\n      inputs:\n        - upstream: [%s]\n        - edition: %s\n",
			name, strings.Join(ids, ", "), edition)
	})
	return files
}
