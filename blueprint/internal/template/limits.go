package template

import (
	"bytes"
	"encoding/json"
	"errors"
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

// foreseeJSON charges for the memory that decoded JSON may take, which is many times its size.
func (r *run) foreseeJSON(data []byte) {
	r.spend(16 + len(data)/4)
	if !bytes.HasPrefix(data, []byte(`"`)) {
		count := func(mark string) int { return bytes.Count(data, []byte(mark)) }
		r.spend(12*(count(",")+count("[")) + unitsPerObject*count("{"))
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
