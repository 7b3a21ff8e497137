package tfconfig

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// maxNesting keeps the parser, which recurses, within its stack.
const maxNesting = 5000

// parseUntrusted is Parse with a bound on nesting. The body is in the native syntax even for JSON.
func parseUntrusted(name string, text []byte) (hcl.Body, error) {
	if strings.HasSuffix(name, ".json") {
		return parseJSON(text)
	} else if tooDeep(text) {
		return nil, fmt.Errorf("%s is nested too deeply", name)
	}
	return Parse(name, text)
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
			depth += 2 // an if or a for stays open after its closing brace
		}
		if depth > maxNesting {
			return true
		}
	}
	return false
}

// jsonBlocks has the blocks that parseJSON keeps as blocks, and whether each has a label. Others become attributes.
var jsonBlocks = map[string]bool{
	"locals": false, "terraform": false, "dependencies": false,
	"module": true, "include": true, "dependency": true, "unit": true, "stack": true,
}

// parseJSON converts HCL's JSON syntax to the native one, so that its expressions can be walked.
func parseJSON(text []byte) (hcl.Body, error) {
	var top map[string]any
	if err := json.NewDecoder(bytes.NewReader(text)).Decode(&top); err != nil {
		return nil, err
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
	return body, nil
}

// objects flattens an object, or a list of them.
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
