package template

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"regexp"
	"strconv"
	"strings"
)

const maxDigits = 400

var (
	jsonNumber    = regexp.MustCompile(`^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?$`)
	decimalNumber = regexp.MustCompile(`^[-+]?\d+(?:\.\d+)?(?:[eE][-+]?\d{1,4})?$`)
)

// IsNumber reports whether text is a number as JSON writes them.
func IsNumber(text string) bool { return jsonNumber.MatchString(text) }

// Encode is json.Marshal without the escaping of <, > and &.
func Encode(value any) (json.RawMessage, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

// Quote returns text as a JSON string.
func Quote(text string) json.RawMessage {
	encoded, _ := Encode(text) // a string always encodes
	return encoded
}

func decode(data []byte) (any, error) {
	if !json.Valid(data) {
		return nil, errors.New("the text is not valid JSON")
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	err := decoder.Decode(&value)
	return clone(value), err
}

// clone copies a value's lists and maps, and gives each number its simplest exact type.
func clone(value any) any {
	switch v := value.(type) {
	case json.Number:
		return number(string(v))
	case []any:
		return mapList(v, clone)
	case map[string]any:
		out := make(map[string]any, len(v))
		for key, item := range v {
			out[key] = clone(item)
		}
		return out
	}
	return value
}

func number(digits string) any {
	if n, err := strconv.ParseInt(digits, 10, 64); err == nil && digits != "-0" {
		return n
	}
	// JSON writes floats outside this range with an exponent.
	if f, err := strconv.ParseFloat(digits, 64); err == nil && text(f) == digits && math.Abs(f) >= 1e-6 && math.Abs(f) < 1e15 {
		return f
	}
	return json.Number(digits)
}

// normalize brings a function's result to the package's few types.
func normalize(value any) any {
	switch v := value.(type) {
	case int:
		return int64(v)
	case uint32:
		return int64(v)
	case uint64:
		return number(strconv.FormatUint(v, 10))
	case []int:
		return normalizeList(v)
	case []string:
		return normalizeList(v)
	case [][]any:
		return normalizeList(v)
	case map[string]string:
		out := make(map[string]any, len(v))
		for key, item := range v {
			out[key] = item
		}
		return out
	}
	return value
}

func normalizeList[T any](list []T) []any {
	return mapList(list, func(item T) any { return normalize(item) })
}

func mapList[T, U any](list []T, convert func(T) U) []U {
	out := make([]U, len(list))
	for i, item := range list {
		out[i] = convert(item)
	}
	return out
}

// text prints a value inside larger text. The value must have been measured, which rules out cycles.
func text(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case string:
		return v
	case int64:
		return strconv.FormatInt(v, 10)
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case fmt.Stringer:
		return v.String()
	}
	encoded, _ := Encode(value) // only NaN fails, and invoke refuses it
	return string(encoded)
}

func isScalar(value any) bool {
	switch value.(type) {
	case *view, []any, map[string]any:
		return false
	}
	return true
}

func isNumeric(value any) bool {
	switch value.(type) {
	case int64, float64, json.Number:
		return true
	}
	return false
}

func describe(value any) string {
	switch value.(type) {
	case nil:
		return "null"
	case string:
		return "text"
	case bool:
		return "true or false"
	case int64:
		return "a whole number"
	case float64, json.Number:
		return "a number"
	case []any:
		return "a list"
	case map[string]any, *view:
		return "an object"
	}
	return "a " + reflect.TypeOf(value).String()
}

func isTruthy(value any) bool {
	switch v := value.(type) {
	case nil:
		return false
	case bool:
		return v
	case *view:
		return len(v.table.Entries) > 0
	case int64:
		return v != 0
	case float64:
		return v != 0
	case json.Number:
		f, _ := v.Float64() // infinite if it is too large
		return f != 0
	}
	n, err := length(value)
	return err != nil || n > 0
}

func isDecimal(text string) bool { return len(text) <= maxDigits && decimalNumber.MatchString(text) }

// asDecimal reads a number, or text that spells one, closely enough to tell 150 digits apart.
func asDecimal(value any) (*big.Float, bool) {
	if !isScalar(value) {
		return nil, false
	}
	digits := text(value)
	if !isDecimal(digits) {
		return nil, false
	}
	f, _, err := big.ParseFloat(digits, 10, 512, big.ToNearestEven)
	return f, err == nil
}

func asInteger(value any) (int64, bool) {
	if n, ok := value.(int64); ok {
		return n, true
	}
	f, ok := asDecimal(value)
	if !ok || !f.IsInt() {
		return 0, false
	}
	n, accuracy := f.Int64()
	return n, accuracy == big.Exact
}

func asFloat(value any) (float64, bool) {
	if n, ok := value.(int64); ok {
		return float64(n), true
	}
	f, ok := asDecimal(value)
	if !ok {
		return 0, false
	}
	n, _ := f.Float64()
	return n, !math.IsInf(n, 0)
}

// compareNumbers compares by value when one side is a number and the other is, or spells, one.
func compareNumbers(a, b any) (int, bool) {
	if x, ok := a.(int64); ok {
		if y, ok := b.(int64); ok {
			return cmp.Compare(x, y), true
		}
	}
	if !isNumeric(a) && !isNumeric(b) {
		return 0, false
	}
	x, okX := asDecimal(a)
	y, okY := asDecimal(b)
	if !okX || !okY {
		return 0, false
	}
	return x.Cmp(y), true
}

func equal(a, b any) bool {
	if order, ok := compareNumbers(a, b); ok {
		return order == 0
	}
	if a != nil && b != nil && isScalar(a) && isScalar(b) {
		return text(a) == text(b)
	}
	return reflect.DeepEqual(a, b)
}

func order(a, b any) (int, error) {
	if order, ok := compareNumbers(a, b); ok {
		return order, nil
	}
	x, okX := a.(string)
	y, okY := b.(string)
	if !okX || !okY {
		return 0, fmt.Errorf("cannot compare %s with %s", describe(a), describe(b))
	}
	return strings.Compare(x, y), nil
}

func ordering(holds func(order int) bool) func(a, b any) (bool, error) {
	return func(a, b any) (bool, error) {
		order, err := order(a, b)
		return holds(order), err
	}
}
