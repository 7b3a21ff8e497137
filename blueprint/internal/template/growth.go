package template

import (
	"math"
	"regexp"
	"strings"
)

// checkGrowth refuses, before it is made, a call whose result or effort far outgrows its arguments.
func (r *run) checkGrowth(function string, args []any) {
	amount := func() float64 { n, _ := asFloat(args[0]); return n }
	size := func(i int) float64 { return float64(len(text(args[i]))) }
	items := func(i int) float64 { list, _ := args[i].([]any); return float64(len(list)) }
	count := func(in int) float64 { return float64(strings.Count(text(args[in]), text(args[0]))) }
	spend := func(units float64) { r.spend(int(min(units, maxWork+1))) }

	if strings.HasPrefix(function, "regex") || strings.HasPrefix(function, "mustRegex") {
		if len(args) > 1 {
			r.chargePattern(text(args[0]), text(args[1]), strings.Contains(function, "All") || strings.HasSuffix(function, "Split"))
		}
	}
	switch function {
	case "cat", "quote", "squote", "print", "println", "html", "js", "urlquery":
		r.weigh(args) // all together
	case "fromJson", "mustFromJson":
		r.foreseeJSON([]byte(text(args[0])))
	case "set":
		r.spend(16)
	case "repeat":
		r.checkProduct(amount(), size(1))
	case "randAlpha", "randAlphaNum", "randAscii", "randNumeric", "randBytes":
		r.checkProduct(amount(), 1)
		spend(max(amount(), 0) * 16)
	case "indent", "nindent":
		r.checkProduct(amount(), float64(strings.Count(text(args[1]), "\n")+1))
	case "replace":
		r.checkProduct(count(2), size(1))
	case "join":
		r.checkProduct(items(1), size(0))
	case "wrapWith":
		r.checkProduct(size(2)/max(amount()/2, 1), size(1))
	case "split", "splitList", "splitn":
		r.checkCount(count(len(args) - 1))
		spend(count(len(args)-1) * 4)
		if function != "splitList" {
			spend(count(len(args)-1) * 24) // they make an object
		}
	case "regexReplaceAll", "mustRegexReplaceAll", "regexReplaceAllLiteral", "mustRegexReplaceAllLiteral":
		if pattern, err := regexp.Compile(text(args[0])); err == nil {
			matches, matched := 0.0, 0.0
			pattern.ReplaceAllStringFunc(text(args[1]), func(match string) string {
				matches, matched = matches+1, matched+float64(len(match))
				return ""
			})
			r.checkProduct(matches, size(2))
			r.checkProduct(float64(strings.Count(text(args[2]), "$")), matched)
		}
	case "toPrettyJson", "mustToPrettyJson":
		r.checkSize(indentation(args[0], 0))
	case "until", "untilStep", "seq":
		r.checkSequence(function, args)
	case "chunk", "mustChunk":
		r.checkCount(amount())
	case "uniq", "mustUniq":
		spend(items(0) * (items(0) + size(0)/64))
	case "without", "mustWithout":
		spend(items(0) * float64(len(args)))
	case "deepCopy", "mustDeepCopy":
		spend(size(0) * 16)
	case "genPrivateKey":
		if kind := text(args[0]); kind == "ecdsa" || kind == "ed25519" {
			spend(maxWork / 1000)
		} else {
			spend(maxWork * 0.6) // about a second
		}
	}
}

// checkFilter is checkGrowth for Liquid.
func (r *run) checkFilter(name string, args []any) {
	r.charge(name, args)
	switch name {
	case "replace":
		r.checkGrowth(name, []any{args[1], args[2], args[0]})
	case "where", "reject":
		if list, _ := args[0].([]any); isNumeric(args[2]) {
			r.spend(len(list) * numberCost(args[2]))
		}
	case "join", "split":
		r.checkGrowth(name, []any{args[1], args[0]})
	}
}

func (r *run) checkSequence(function string, args []any) {
	n := make([]float64, len(args))
	for i, arg := range args {
		if n[i], _ = asFloat(arg); math.Abs(n[i]) > 1<<53 {
			r.checkCount(math.Inf(1)) // sprig's counter would overflow and never end
		}
	}
	var count float64
	switch {
	case len(n) == 1:
		count = math.Abs(n[0])
	case len(n) == 2:
		count = math.Abs(n[1] - n[0])
	case len(n) == 3 && function == "seq":
		count = math.Abs(n[2]-n[0]) / max(math.Abs(n[1]), 1)
	case len(n) == 3:
		count = math.Abs(n[1]-n[0]) / max(math.Abs(n[2]), 1)
	}
	r.checkCount(count)
	r.allocate(int(count) * bytesPerItem)
}

// indentation counts the spaces that pretty JSON would add.
func indentation(value any, depth int) int {
	spaces := 2 * depth
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			spaces += indentation(item, depth+1)
		}
	case map[string]any:
		for _, item := range v {
			spaces += indentation(item, depth+1)
		}
	}
	return spaces
}
