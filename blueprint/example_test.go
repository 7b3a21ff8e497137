package blueprint_test

import (
	"encoding/json"
	"fmt"
	"log"

	"github.com/torq-env/torq/blueprint"
)

// This renders a grain that reads an input and another grain's output.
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
	inputs, err := b.ResolveInputs(nil, blueprint.Choices{})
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
	fmt.Println(spec.Inputs["name"].Text(), spec.Inputs["ports"].Text())
	// Output:
	// [network]
	// EU-WEST-1-k3xw9 [80,443]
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

func ExampleBlueprint_ResolveInputs() {
	b, _ := blueprint.Parse("app.yaml", []byte(`
spec_version: 2
inputs:
  size: {allowed-values: [small, large]}
  replicas: {type: number, default: 1}
grains:
  app: {kind: terraform, spec: {source: {path: app}}}
`))
	_, err := b.ResolveInputs(map[string]json.RawMessage{"replicas": []byte(`"many"`)}, blueprint.Choices{})
	fmt.Println(err)

	inputs, err := b.ResolveInputs(map[string]json.RawMessage{"size": []byte(`"large"`)}, blueprint.Choices{})
	fmt.Println(inputs["size"].Text(), inputs["replicas"].Text(), err)
	// Output:
	// input "size" is required (allowed values: small, large)
	// input "replicas": "many" is not a number
	// large 1 <nil>
}

// This renders each instance of a matrix, and then an output that reads them all.
func ExampleGrain_Expand() {
	b, _ := blueprint.Parse("zones.yaml", []byte(`
spec_version: 2
outputs:
  hosts: {value: << .grains.web.outputs.host >>}
grains:
  web:
    kind: terraform
    matrix: {zone: [a, b]}
    spec:
      source: {path: web}
      inputs: {name: web-<< .matrix.zone >>}
      outputs: [host]
`))
	web := b.Grains[0]
	expansion, err := web.Expand(blueprint.Scope{})
	if err != nil {
		log.Fatal(err)
	}
	deployed := map[string]blueprint.GrainScope{}
	for _, instance := range expansion.Instances {
		spec, err := web.Render(blueprint.Scope{Matrix: instance.Values})
		if err != nil {
			log.Fatal(err)
		}
		// A real program would deploy spec here, and keep the module's outputs.
		deployed[instance.Key] = blueprint.GrainScope{Active: true, Outputs: map[string]blueprint.Value{"host": spec.Inputs["name"]}}
	}
	outputs, err := b.RenderOutputs(blueprint.Scope{Grains: map[string]blueprint.GrainScope{"web": {Active: true, Instances: deployed}}})
	fmt.Println(outputs["hosts"].Text(), err)
	// Output: {"a":"web-a","b":"web-b"} <nil>
}
