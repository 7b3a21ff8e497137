package template

import (
	"bytes"
	"encoding/json"
	"errors"
	"time"
)

// MaxValue is the size in bytes of the largest rendered value.
const MaxValue = 8 << 20

// Limits on the source of one template.
const (
	maxNesting  = 1000
	maxProblems = 501 // more than a file shows

	tooDeep          = "the template is past the limit of 1,000 nested blocks or parentheses"
	tooManyVariables = "the template is past the limit of 1,000 variables"
)

// Limits on all the templates of one rendering together.
const (
	maxSteps      = 1_000_000  // of loops
	maxOperations = 10_000_000 // statements and expressions
	maxMemory     = 160 << 20  // of all the values that were made, whether or not they are still in use
	timeout       = 3 * time.Second
)

// Rough sizes in memory, in bytes, beyond those of the text.
const (
	listItemSize = 24
	mapSize      = 300
	mapEntrySize = 48
	// callSize covers a result that is not measured, such as a date or an entry that set adds.
	callSize = 128
)

var errTooLarge = errors.New("the rendered value is larger than the limit of 8 MiB")

// Budget counts what the templates of one rendering have used. The zero value is a full budget, whose time starts
// with its first use.
type Budget struct {
	steps, operations, memory, cryptoCalls int
	deadline                               time.Time
	// Spent says that a template has failed for passing one of the limits, as any further one would.
	Spent bool
}

func (r *run) checkBudget() {
	b := r.budget
	if b.deadline.IsZero() {
		b.deadline = time.Now().Add(timeout)
	}
	var limit string
	switch {
	case b.steps > maxSteps:
		limit = "1,000,000 loop steps"
	case b.operations > maxOperations:
		limit = "10,000,000 operations in one rendering"
	case b.memory > maxMemory:
		limit = "160 MiB for all the values of one rendering"
	case time.Until(b.deadline) < 0:
		limit = "3 seconds for one rendering"
	default:
		return
	}
	b.Spent = true
	r.fail("the template is past the limit of %s", limit)
}

func (r *run) step() {
	r.budget.steps++
	r.checkBudget()
}

// countOperation does not read the clock, which would cost more than most operations.
func (r *run) countOperation() {
	r.budget.operations++
	if r.budget.operations > maxOperations {
		r.checkBudget()
	}
}

func (r *run) allocate(size int) {
	r.budget.memory += size
	r.checkBudget()
}

// allocateJSON counts the memory that data will take once decoded, which may be many times its size.
func (r *run) allocateJSON(data []byte) {
	r.allocate(2 * len(data))
	if !bytes.HasPrefix(data, []byte(`"`)) {
		count := func(mark string) int { return bytes.Count(data, []byte(mark)) }
		r.allocate(3*listItemSize*(count(",")+count("[")) + mapSize*count("{"))
	}
}

func (r *run) decode(data []byte) (any, error) {
	r.allocateJSON(data)
	return decode(data)
}

// checkCount refuses to make a list with more items than a loop may have steps.
func (r *run) checkCount(items float64) {
	if items > maxSteps {
		r.fail("the template is past the limit of 1,000,000 loop steps")
	}
}

// checkSize takes a float, so that a product of sizes cannot overflow.
func (r *run) checkSize(bytes float64) {
	if bytes > MaxValue {
		r.fail("%v", errTooLarge)
	}
}

// measurement is the size of a value with its shared parts written out, in bytes.
type measurement struct {
	text        int // its strings and keys, and 1 for any other value
	overhead    int // what its lists and maps take in memory
	indentation int // what pretty JSON would add
}

func (m measurement) memory() int { return m.text + m.overhead }

// measure refuses a value that holds itself, or is too large to write out or to copy.
func (r *run) measure(value any) (m measurement) {
	r.checkBudget()
	r.add(&m, value, 0)
	if m.memory() > maxMemory {
		r.allocate(m.memory())
	}
	return m
}

func (r *run) add(m *measurement, value any, depth int) {
	if depth > maxNesting {
		r.fail("a value holds itself, or is nested deeper than the limit of 1,000 levels")
	}
	m.indentation += 2 * depth
	switch v := value.(type) {
	case string:
		m.text += max(len(v), 1)
	case json.Number:
		m.text += len(v)
	case []any:
		m.text++
		m.overhead += listItemSize * len(v)
		for _, item := range v {
			r.add(m, item, depth+1)
		}
	case map[string]any:
		m.text++
		m.overhead += mapSize + mapEntrySize*len(v)
		for key, item := range v {
			m.text += len(key)
			r.add(m, item, depth+1)
		}
	default:
		m.text++
	}
	r.checkSize(float64(m.text))
}
