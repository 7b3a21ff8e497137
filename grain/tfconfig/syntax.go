package tfconfig

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// Parse parses a trusted file, as JSON if its name ends in .json. Even with an error, it returns what it could read.
// The error never quotes the text.
func Parse(name string, text []byte) (hcl.Body, error) {
	var file *hcl.File
	var problems hcl.Diagnostics
	if strings.HasSuffix(name, ".json") {
		file, problems = hcljson.Parse(text, name)
	} else {
		file, problems = hclsyntax.ParseConfig(text, name, hcl.InitialPos)
	}
	if !problems.HasErrors() {
		return file.Body, nil
	}
	if at := problems[0].Subject; at != nil {
		name = fmt.Sprintf("%s:%d:%d", name, at.Start.Line, at.Start.Column)
	}
	return file.Body, fmt.Errorf("%s: %s", name, problems[0].Summary)
}

// Blocks returns the blocks of one type, in either syntax. labels names the labels that the type has.
func Blocks(body hcl.Body, kind string, labels ...string) hcl.Blocks {
	schema := &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: kind, LabelNames: labels}}}
	content, _, _ := body.PartialContent(schema)
	return content.Blocks
}

// NativeBlocks returns the blocks of the given types, whatever labels they have.
func NativeBlocks(body *hclsyntax.Body, kinds ...string) []*hclsyntax.Block {
	isOther := func(block *hclsyntax.Block) bool { return !slices.Contains(kinds, block.Type) }
	return slices.DeleteFunc(slices.Clone(body.Blocks), isOther)
}

// Label returns a block's labels, joined by dots.
func Label(block *hclsyntax.Block) string { return strings.Join(block.Labels, ".") }

// Attribute returns nil if the attribute is not set.
func Attribute(body hcl.Body, name string) *hcl.Attribute {
	content, _, _ := body.PartialContent(&hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: name}}})
	return content.Attributes[name]
}

// Expr returns an attribute's expression, or nil if it is not set.
func Expr(body hcl.Body, name string) hcl.Expression {
	if attribute := Attribute(body, name); attribute != nil {
		return attribute.Expr
	}
	return nil
}

// Nodes returns the nodes of type T in a body or an expression, at any depth.
func Nodes[T hclsyntax.Node](root hclsyntax.Node) (found []T) {
	_ = hclsyntax.VisitAll(root, func(node hclsyntax.Node) hcl.Diagnostics {
		if match, ok := node.(T); ok {
			found = append(found, match)
		}
		return nil
	})
	return found
}

// Names returns the steps of a reference such as a.b["c"], up to the first that is not a name.
func Names(traversal hcl.Traversal) []string {
	names := []string{traversal.RootName()}
	for _, step := range traversal[1:] {
		if attr, ok := step.(hcl.TraverseAttr); ok {
			names = append(names, attr.Name)
		} else if index, ok := step.(hcl.TraverseIndex); ok && index.Key.Type() == cty.String {
			names = append(names, index.Key.AsString())
		} else {
			break
		}
	}
	return names
}

// Constant evaluates an expression. The value is unknown if the expression is nil, or has a reference or a call.
func Constant(expression hcl.Expression) cty.Value {
	if expression != nil {
		if value, problems := expression.Value(nil); !problems.HasErrors() {
			return value
		}
	}
	return cty.DynamicVal
}

// Text returns a known string.
func Text(value cty.Value) (text string, known bool) {
	if !value.IsKnown() || value.IsNull() || value.Type() != cty.String {
		return "", false
	}
	return value.AsString(), true
}

// ToText is Text, but converts a number or a bool.
func ToText(value cty.Value) (text string, known bool) {
	converted, _ := convert.Convert(value, cty.String)
	return Text(converted)
}

// Texts converts a known list to strings.
func Texts(list cty.Value) (texts []string, known bool) {
	if !list.IsKnown() || list.IsNull() || !list.Type().IsTupleType() && !list.Type().IsListType() {
		return nil, false
	}
	for _, item := range list.AsValueSlice() {
		text, known := ToText(item)
		if !known {
			return nil, false
		}
		texts = append(texts, text)
	}
	return texts, true
}

// Quote returns text as an HCL string.
func Quote(text string) string { return string(hclwrite.TokensForValue(cty.StringVal(text)).Bytes()) }

// constantText returns an attribute that is written as a plain value.
func constantText(body hcl.Body, name string) (text string, known bool) {
	return ToText(Constant(Expr(body, name)))
}
