package cloudformation

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
)

// Recognizes is true of a file whose Resources have types such as AWS::S3::Bucket, or come from a macro.
func (cloudFormation) Recognizes(repository fs.FS, path string) bool {
	if !hasTemplateExtension(path) {
		return false
	}
	content, readErr := fs.ReadFile(repository, path)
	template, err := ParseTemplate(content)
	typed := slices.ContainsFunc(template.Resources, func(r Resource) bool { return strings.Contains(r.Type, "::") })
	return readErr == nil && err == nil && (typed || template.Transformed)
}

func (cloudFormation) Describe(repository fs.FS, path string) (kind.Description, error) {
	content, err := fs.ReadFile(repository, path)
	if err != nil {
		return kind.Description{}, err
	}
	template, err := ParseTemplate(content)
	if err == nil {
		err = template.CheckDeployable()
	}
	if err != nil {
		return kind.Description{}, &kind.Mistake{Err: fmt.Errorf("%s: %w", path, err)}
	}
	described := kind.Description{
		Noun: "CloudFormation template", InputNoun: "parameter", Outputs: template.Outputs, MoreOutputs: template.Transformed,
		Asks: []kind.Input{{Name: RegionKey, About: "The AWS region of the stack.", Required: true}},
	}
	for _, parameter := range template.Parameters {
		described.Inputs = append(described.Inputs, parameter.input())
	}
	if len(template.Body) > MaxInlineSize {
		described.Notes = []string{"the template is over 51,200 bytes, so add template-storage, with the bucket-name of an S3 bucket"}
	}
	return described, nil
}

// MaxInlineSize is the size of the largest template that CloudFormation takes without S3.
const MaxInlineSize = 51200

func (p Parameter) input() kind.Input {
	input := kind.Input{Name: p.Name, About: p.About, Required: p.Default == nil, Sensitive: p.NoEcho}
	if p.Default != nil {
		input.Default = grain.TextOutput(*p.Default).Value
	}
	// A list's limits hold for each of its items, and not for the whole.
	if !p.IsList() {
		input.Allowed, input.Pattern = p.Allowed, p.Pattern
	}
	return input
}
