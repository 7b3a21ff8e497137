package blueprint_test

import (
	"encoding/json"
	"fmt"
	"log"

	"github.com/torq-env/torq/blueprint"
)

func Example() {
	b, diagnostics := blueprint.Parse("web.yaml", []byte(`
spec_version: 2
inputs:
  region: {default: eu-west-1}
grains:
  network:
    kind: terragrunt
    spec:
      source: {path: live/network}
  app:
    kind: terragrunt
    spec:
      source: {path: live/app}
      inputs:
        - name: << .inputs.region | upper >>-<< .envId >>
        - ports: << .grains.network.outputs.ports >>
`))
	if diagnostics.HasErrors() {
		log.Fatal(diagnostics)
	}
	inputs, err := b.ResolveInputs(nil, blueprint.Choices{Agents: []string{"local"}})
	if err != nil {
		log.Fatal(err)
	}

	app := b.Grains[1]
	spec, err := app.Render(blueprint.Scope{
		EnvID:  "k3xw9",
		Inputs: inputs,
		Grains: map[string]blueprint.GrainScope{
			"network": {Active: true, Outputs: map[string]blueprint.Value{"ports": {JSON: json.RawMessage(`[80, 443]`)}}},
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(app.DependsOn)
	fmt.Printf("%s %s\n", spec.Inputs["name"].JSON, spec.Inputs["ports"].JSON)
	// Output:
	// [network]
	// "EU-WEST-1-k3xw9" [80,443]
}

func ExampleParse() {
	_, diagnostics := blueprint.Parse("app.yaml", []byte(`spec_version: 2
grains:
  vpc: {kind: terraform, spec: {source: {path: vpc}}}
  app:
    kind: terraform
    depends-on: vcp
    spec: {source: {path: app}}
`))
	fmt.Println(diagnostics)
	// Output:
	// app.yaml:6:17: unknown grain "vcp"; did you mean "vpc"?
	//         depends-on: vcp
	//                     ^
}
