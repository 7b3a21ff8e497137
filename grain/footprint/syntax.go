package footprint

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// maxNesting keeps the parser, which recurses, within its stack.
const maxNesting = 5000

func hasExtension(name string, extensions ...string) bool {
	name = strings.TrimSuffix(name, ".json")
	return slices.ContainsFunc(extensions, func(extension string) bool { return strings.HasSuffix(name, extension) })
}

func isModuleFile(name string) bool { return hasExtension(name, ".tf", ".tofu", ".tfvars") }

func isConfiguration(name string) bool {
	return isModuleFile(name) || hasExtension(name, ".hcl") && !strings.HasSuffix(name, ".terraform.lock.hcl")
}

// parse returns nil for a file that is broken, too large, or not known for a configuration by its name.
func (r *reader) parse(name string) *hclsyntax.Body {
	actual, _ := r.resolve(name)
	text, held := r.texts[actual]
	if !held {
		return nil
	}
	if strings.HasSuffix(name, ".json") {
		return parseJSON(text)
	}
	if tooDeep(text) {
		return nil
	}
	file, problems := hclsyntax.ParseConfig(text, "", hcl.InitialPos)
	if problems.HasErrors() {
		return nil
	}
	body, _ := file.Body.(*hclsyntax.Body)
	return body
}

func tooDeep(text []byte) bool {
	if len(text) < maxNesting {
		return false
	}
	tokens, _ := hclsyntax.LexConfig(text, "", hcl.InitialPos)
	depth := 0
	for _, token := range tokens {
		switch token.Type {
		case hclsyntax.TokenCParen, hclsyntax.TokenCBrack, hclsyntax.TokenCBrace, hclsyntax.TokenTemplateSeqEnd:
			depth = max(0, depth-1)
		case hclsyntax.TokenOParen, hclsyntax.TokenOBrack, hclsyntax.TokenOBrace, hclsyntax.TokenTemplateInterp,
			hclsyntax.TokenBang, hclsyntax.TokenMinus, hclsyntax.TokenQuestion:
			depth++
		case hclsyntax.TokenTemplateControl:
			depth += 2 // an if outlasts its brace
		}
		if depth > maxNesting {
			return true
		}
	}
	return false
}

// jsonBlocks has the blocks that are looked into, and whether each has a label. In JSON, any other is
// as good as an attribute.
var jsonBlocks = map[string]bool{
	"locals": false, "terraform": false, "dependencies": false,
	"module": true, "include": true, "dependency": true, "unit": true, "stack": true,
}

// parseJSON gives HCL's JSON syntax the shape of the native one.
func parseJSON(text []byte) *hclsyntax.Body {
	var top map[string]any
	decoder := json.NewDecoder(bytes.NewReader(text))
	if decoder.Decode(&top) != nil {
		return nil
	}
	body := &hclsyntax.Body{}
	for _, kind := range slices.Sorted(maps.Keys(top)) {
		labelled, isBlock := jsonBlocks[kind]
		if !isBlock {
			continue
		}
		for _, members := range objects(top[kind]) {
			if _, bare := members["path"].(string); !labelled || bare {
				body.Blocks = append(body.Blocks, &hclsyntax.Block{Type: kind, Body: jsonBody(members)})
				continue
			}
			for _, label := range slices.Sorted(maps.Keys(members)) {
				for _, inner := range objects(members[label]) {
					body.Blocks = append(body.Blocks, &hclsyntax.Block{Type: kind, Labels: []string{label}, Body: jsonBody(inner)})
				}
			}
		}
		delete(top, kind)
	}
	body.Attributes = jsonBody(top).Attributes
	return body
}

// objects takes an object, or a list of them.
func objects(value any) (all []map[string]any) {
	switch v := value.(type) {
	case map[string]any:
		return append(all, v)
	case []any:
		for _, item := range v {
			all = append(all, objects(item)...)
		}
	}
	return all
}

func jsonBody(members map[string]any) *hclsyntax.Body {
	body := &hclsyntax.Body{Attributes: hclsyntax.Attributes{}}
	for name, value := range members {
		body.Attributes[name] = &hclsyntax.Attribute{Name: name, Expr: jsonExpression(value)}
	}
	return body
}

func jsonExpression(value any) hclsyntax.Expression {
	literal := cty.NullVal(cty.DynamicPseudoType)
	switch v := value.(type) {
	case map[string]any:
		object := &hclsyntax.ObjectConsExpr{}
		for _, name := range slices.Sorted(maps.Keys(v)) {
			object.Items = append(object.Items, hclsyntax.ObjectConsItem{KeyExpr: jsonExpression(name), ValueExpr: jsonExpression(v[name])})
		}
		return object
	case []any:
		tuple := &hclsyntax.TupleConsExpr{}
		for _, item := range v {
			tuple.Exprs = append(tuple.Exprs, jsonExpression(item))
		}
		return tuple
	case string:
		if literal = cty.DynamicVal; !tooDeep([]byte("<<E\n" + v)) {
			if template, problems := hclsyntax.ParseTemplate([]byte(v), "", hcl.InitialPos); !problems.HasErrors() {
				return template
			}
		}
	case bool:
		literal = cty.BoolVal(v)
	case float64:
		literal = cty.NumberFloatVal(v)
	}
	return &hclsyntax.LiteralValueExpr{Val: literal}
}

// attribute is nil if the block has no such attribute.
func attribute(block *hclsyntax.Block, name string) hclsyntax.Expression {
	if a := block.Body.Attributes[name]; a != nil {
		return a.Expr
	}
	return nil
}

func label(block *hclsyntax.Block) string { return strings.Join(block.Labels, ".") }

// names spells a traversal, as far as its steps are names.
func names(traversal hcl.Traversal) []string {
	spelled := []string{traversal.RootName()}
	for _, step := range traversal[1:] {
		if attr, ok := step.(hcl.TraverseAttr); ok {
			spelled = append(spelled, attr.Name)
		} else if index, ok := step.(hcl.TraverseIndex); ok && index.Key.Type() == cty.String {
			spelled = append(spelled, index.Key.AsString())
		} else {
			break
		}
	}
	return spelled
}

// eachCall visits the function calls in a body or an expression.
func eachCall(node hclsyntax.Node, visit func(*hclsyntax.FunctionCallExpr)) {
	_ = hclsyntax.VisitAll(node, func(n hclsyntax.Node) hcl.Diagnostics {
		if call, ok := n.(*hclsyntax.FunctionCallExpr); ok {
			visit(call)
		}
		return nil
	})
}
