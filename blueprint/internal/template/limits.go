package template

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"regexp"
	"strings"
)

// MaxValue is the size in bytes of the largest rendered value.
const MaxValue = 8 << 20

const (
	maxSteps    = 1_000_000
	maxNesting  = 1000
	maxDigits   = 400
	maxProblems = 501 // of one template; more than a file shows
	// Work bounds the time and memory of templates that stay inside the other limits. A unit is one
	// operation, one member of a list or object, or bytesPerUnit bytes of text.
	maxWork        = 20_000_000
	bytesPerUnit   = 8
	unitsPerPart   = 64
	bytesPerItem   = 32
	unitsPerCall   = 26
	unitsPerObject = 48
)

const (
	tooDeep          = "the template is past the limit of 1,000 nested blocks or parentheses"
	tooManyVariables = "the template is past the limit of 1,000 variables"
)

var errTooLarge = errors.New("the rendered value is larger than the limit of 8 MiB")

// Budget counts what the templates of one rendering have used. The zero value is a full budget.
type Budget struct{ steps, work int }

// Spent reports whether a limit was passed, after which every template fails.
func (b *Budget) Spent() bool { return b.steps > maxSteps || b.work > maxWork }

func (r *run) step() {
	r.budget.steps++
	r.checkCount(float64(r.budget.steps))
}

// foresee refuses at its start a loop that is bound to pass the limit.
func (r *run) foresee(steps int64) {
	if steps > int64(maxSteps-r.budget.steps) {
		r.budget.steps = maxSteps
		r.step()
	}
}

func (r *run) allocate(size int) { r.spend(size / bytesPerUnit) }

func (r *run) decode(data []byte) (any, error) {
	r.foreseeJSON(data)
	return decode(data)
}

// foreseeJSON pays for what JSON may become, which is many times its size.
func (r *run) foreseeJSON(data []byte) {
	r.spend(16 + len(data)/4)
	if !bytes.HasPrefix(data, []byte(`"`)) {
		count := func(mark string) int { return bytes.Count(data, []byte(mark)) }
		r.spend(12*(count(",")+count("[")) + unitsPerObject*count("{"))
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

func (r *run) checkCount(count float64) {
	if count > maxSteps {
		r.fail("the template is past the limit of 1,000,000 loop steps")
	}
}

func (r *run) spend(units int) {
	if r.budget.work += units; r.budget.work > maxWork {
		r.fail("the template is past the limit on the work of one rendering")
	}
}

func (r *run) checkSize(bytes int) { r.checkProduct(float64(bytes), 1) }

func (r *run) checkProduct(count, size float64) {
	if count*size > MaxValue {
		r.fail("%v", errTooLarge)
	}
}

// weigh refuses a value that is too large once shared parts are written out, or that holds itself.
func (r *run) weigh(values ...any) {
	for _, value := range values {
		size := 0
		r.addWeight(value, 0, &size)
	}
}

func (r *run) addWeight(value any, depth int, size *int) {
	if depth > maxNesting {
		r.fail("a value holds itself, or is nested deeper than the limit of 1,000 levels")
	}
	bytes := 1
	switch v := value.(type) {
	case string:
		bytes = len(v)
	case json.Number:
		bytes = len(v)
	case []any:
		for _, item := range v {
			r.addWeight(item, depth+1, size)
		}
	case map[string]any:
		r.spend(2 + len(v))
		for key, item := range v {
			bytes += len(key)
			r.addWeight(item, depth+1, size)
		}
	}
	*size += bytes
	r.checkSize(*size)
	r.spend(1 + bytes/bytesPerUnit)
}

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
