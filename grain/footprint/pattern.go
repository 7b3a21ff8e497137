package footprint

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/torq-env/torq/grain/tfconfig"
	"github.com/torq-env/torq/grain/tgconfig"
)

// maxPatterns bounds the alternatives that are listed for one string.
const maxPatterns = 64

// patternsOf lists patterns for all the strings that an expression may give, alone or inside a collection.
func (s *scope) patternsOf(expression hcl.Expression) []string {
	switch e := expression.(type) {
	case nil:
		return nil
	case *hclsyntax.LiteralValueExpr:
		return leaves(e.Val)
	case *hclsyntax.ParenthesesExpr:
		return s.patternsOf(e.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return s.patternsOf(e.Wrapped)
	case *hclsyntax.TemplateExpr:
		return s.joined(e.Parts)
	case *hclsyntax.TupleConsExpr:
		return s.anyOf(e.Exprs...)
	case *hclsyntax.ObjectConsExpr:
		var members []hclsyntax.Expression
		for _, item := range e.Items {
			members = append(members, item.ValueExpr)
		}
		return s.anyOf(members...)
	}
	value := s.Value(expression)
	if value.IsWhollyKnown() {
		return leaves(value)
	}
	switch e := expression.(type) {
	case *hclsyntax.ConditionalExpr:
		if condition := s.Value(e.Condition); condition.RawEquals(cty.True) {
			return s.patternsOf(e.TrueResult)
		} else if condition.RawEquals(cty.False) {
			return s.patternsOf(e.FalseResult)
		}
		return s.anyOf(e.TrueResult, e.FalseResult)
	case *hclsyntax.ScopeTraversalExpr:
		if patterns := s.patternsOfName(tfconfig.Names(e.Traversal)); patterns != nil {
			return patterns
		}
	case *hclsyntax.FunctionCallExpr:
		return s.patternsOfCall(e)
	case *hclsyntax.IndexExpr:
		return s.patternsOf(e.Collection)
	case *hclsyntax.RelativeTraversalExpr:
		return s.patternsOf(e.Source)
	case *hclsyntax.SplatExpr:
		return s.patternsOf(e.Source)
	case *hclsyntax.ForExpr:
		return append(s.anyOf(e.CollExpr, e.ValExpr), wildcard)
	case *hclsyntax.TemplateJoinExpr:
		return s.patternsOf(e.Tuple)
	}
	return leaves(value)
}

func leaves(value cty.Value) (patterns []string) {
	_ = cty.Walk(value, func(_ cty.Path, v cty.Value) (bool, error) {
		if !v.IsKnown() {
			patterns = append(patterns, wildcard)
		} else if text, known := tfconfig.ToText(v); known {
			patterns = append(patterns, text)
		}
		return true, nil
	})
	return patterns
}

func (s *scope) anyOf(expressions ...hclsyntax.Expression) (patterns []string) {
	for _, e := range expressions {
		patterns = append(patterns, s.patternsOf(e)...)
	}
	return distinct(patterns)
}

func distinct(list []string) []string {
	slices.Sort(list)
	return slices.Compact(list)
}

// joined lists the patterns of a string that is made of these parts.
func (s *scope) joined(parts []hclsyntax.Expression) []string {
	patterns, aside := []string{""}, []string(nil)
	for _, part := range parts {
		endings := s.patternsOf(part)
		if len(endings) == 0 || len(patterns)*len(endings) > maxPatterns || len(patterns[0]) > tfconfig.MaxValueSize {
			// Too many combinations: use a wildcard, and keep the part's own patterns apart.
			aside, endings = append(aside, endings...), []string{wildcard}
		}
		longer := make([]string, 0, len(patterns)*len(endings))
		for _, start := range patterns {
			for _, ending := range endings {
				longer = append(longer, start+ending)
			}
		}
		patterns = longer
	}
	return distinct(append(patterns, aside...))
}

// patternsOfName is patternsOf for a reference whose value is not known. It is nil if nothing is known of it.
func (s *scope) patternsOfName(steps []string) []string {
	switch {
	case len(steps) < 2:
	case s.file == nil && steps[0] == "path" && steps[1] == "module":
		return []string{absolute(s.folder)}
	case s.file == nil && steps[0] == "path":
		return []string{"."}
	case s.file != nil && steps[0] == "include" && len(steps) > 3 && steps[2] == "locals":
		if included := s.file.Includes[steps[1]]; included != nil {
			return s.unit.scope(included).patternsOfName(append([]string{"local"}, steps[3:]...))
		}
	case steps[0] == "local" && s.Locals[steps[1]] != nil:
		if len(steps) > 3 && steps[2] == "locals" {
			if other := s.readBy(s.Locals[steps[1]]); other != nil {
				return s.unit.scope(other).patternsOfName(append([]string{"local"}, steps[3:]...))
			}
		}
		if _, begun := s.patterns[steps[1]]; !begun {
			s.patterns[steps[1]] = []string{wildcard}
			s.patterns[steps[1]] = s.patternsOf(s.Locals[steps[1]])
		}
		return slices.Clone(s.patterns[steps[1]])
	}
	return nil
}

// readBy returns the file that an expression reads, if it is a call of read_terragrunt_config.
func (s *scope) readBy(expression hcl.Expression) *tgconfig.File {
	call, ok := expression.(*hclsyntax.FunctionCallExpr)
	if !ok || s.file == nil || call.Name != "read_terragrunt_config" || len(call.Args) == 0 {
		return nil
	}
	name, _ := tfconfig.Text(s.Value(call.Args[0]))
	return s.file.Read(name)
}

var verb = regexp.MustCompile(`%[sv]`)

// patternsOfCall is patternsOf for a call whose value is not known.
func (s *scope) patternsOfCall(call *hclsyntax.FunctionCallExpr) []string {
	if len(call.Args) == 0 {
		return []string{wildcard}
	}
	first, rest := call.Args[0], call.Args[1:]
	switch call.Name {
	case "abspath", "pathexpand", "tostring", "tolist", "toset", "tomap", "sensitive", "nonsensitive", "mark_as_read",
		"try", "coalesce", "concat", "merge", "flatten", "compact", "distinct", "one":
		return s.anyOf(call.Args...)
	case "lookup", "element":
		return s.anyOf(append([]hclsyntax.Expression{first}, call.Args[min(2, len(call.Args)):]...)...)
	case "dirname":
		patterns := s.patternsOf(first)
		for i, pattern := range patterns {
			patterns[i] = path.Join(pattern, "..")
			if strings.Contains(pattern, wildcard) {
				patterns[i] = pattern + "/.."
			}
		}
		return patterns
	case "format":
		if format, known := tfconfig.Text(s.Value(first)); known && strings.Count(format, "%") == len(rest) {
			if between := verb.Split(format, -1); len(between) == len(rest)+1 {
				parts := []hclsyntax.Expression{literal(between[0])}
				for i, argument := range rest {
					parts = append(parts, argument, literal(between[i+1]))
				}
				return s.joined(parts)
			}
		}
	case "join":
		if list, ok := call.Args[len(rest)].(*hclsyntax.TupleConsExpr); ok && len(list.Exprs) > 0 {
			var parts []hclsyntax.Expression
			for _, item := range list.Exprs {
				parts = append(parts, first, item)
			}
			return s.joined(parts[1:])
		}
	case "basename", "fileset":
		return []string{wildcard}
	case "read_terragrunt_config":
		return append(leaves(s.Value(call)), s.anyOf(rest...)...)
	}
	if call.Name == "get_env" || slices.Contains(fileReaders, call.Name) {
		return append(s.anyOf(rest...), wildcard)
	}
	return append(s.anyOf(call.Args...), wildcard)
}

func literal(text string) hclsyntax.Expression {
	return &hclsyntax.LiteralValueExpr{Val: cty.StringVal(text)}
}
