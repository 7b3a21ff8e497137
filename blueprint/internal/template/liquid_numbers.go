package template

import (
	"errors"
	"fmt"
	"strings"

	"github.com/shopspring/decimal"
)

var numberFilters = map[string]filter{
	"plus":       newFilter(arithmetic(func(a, b int64) int64 { return a + b }, decimal.Decimal.Add)),
	"minus":      newFilter(arithmetic(func(a, b int64) int64 { return a - b }, decimal.Decimal.Sub)),
	"times":      newFilter(arithmetic(func(a, b int64) int64 { return a * b }, decimal.Decimal.Mul)),
	"at_least":   newFilter(arithmetic(func(a, b int64) int64 { return max(a, b) }, func(a, b decimal.Decimal) decimal.Decimal { return decimal.Max(a, b) })),
	"at_most":    newFilter(arithmetic(func(a, b int64) int64 { return min(a, b) }, func(a, b decimal.Decimal) decimal.Decimal { return decimal.Min(a, b) })),
	"divided_by": newFilter(func(a, b any) (any, error) { quotient, _, err := divide(a, b); return quotient, err }),
	"modulo":     newFilter(func(a, b any) (any, error) { _, remainder, err := divide(a, b); return remainder, err }),
	"ceil":       newFilter(func(a any) (any, error) { x, err := readExact(a); return exact{x.Ceil(), false}.value(), err }),
	"floor":      newFilter(func(a any) (any, error) { x, err := readExact(a); return exact{x.Floor(), false}.value(), err }),
	"abs":        newFilter(func(a any) (any, error) { x, err := readExact(a); return exact{x.Abs(), x.fraction}.value(), err }),
	"round":      newFilter(round, int64(0)),
	"sum":        newFilter(sum, ""),
}

// exact is a number of any size. As in Ruby, one written with a point stays a fraction, even if whole.
type exact struct {
	decimal.Decimal
	fraction bool
}

// readExact takes null for zero, so that a variable needs no first value.
func readExact(value any) (exact, error) {
	digits := "0"
	if value != nil {
		digits = strings.TrimSpace(text(value))
	}
	if isDecimal(digits) {
		if d, err := decimal.NewFromString(digits); err == nil && max(d.Exponent(), -d.Exponent()) <= maxDigits {
			return exact{d, strings.ContainsAny(digits, ".eE")}, nil
		}
	}
	return exact{}, fmt.Errorf("%.60q is not a number of at most %d digits", digits, maxDigits)
}

func readBoth(a, b any) (x, y exact, err error) {
	if x, err = readExact(a); err == nil {
		y, err = readExact(b)
	}
	return x, y, err
}

func (x exact) value() any {
	if x.fraction && x.IsInteger() {
		return number(x.String() + ".0")
	}
	return number(x.String())
}

// bothSmall reports whether no operation on two values can overflow.
func bothSmall(a, b any) (x, y int64, ok bool) {
	x, okX := a.(int64)
	y, okY := b.(int64)
	return x, y, okX && okY && x == int64(int32(x)) && y == int64(int32(y))
}

func arithmetic(small func(a, b int64) int64, large func(a, b decimal.Decimal) decimal.Decimal) func(a, b any) (any, error) {
	return func(a, b any) (any, error) {
		if x, y, ok := bothSmall(a, b); ok {
			return small(x, y), nil
		}
		x, y, err := readBoth(a, b)
		return exact{large(x.Decimal, y.Decimal), x.fraction || y.fraction}.value(), err
	}
}

// divide rounds the quotient of whole numbers down, and gives the remainder the divisor's sign.
func divide(a, b any) (quotient, remainder any, err error) {
	if x, y, ok := bothSmall(a, b); ok && x >= 0 && y > 0 {
		return x / y, x % y, nil
	}
	x, y, err := readBoth(a, b)
	if err != nil {
		return nil, nil, err
	}
	if y.IsZero() {
		return nil, nil, errors.New("cannot divide by zero")
	}
	q, r := x.QuoRem(y.Decimal, 0)
	if r.Sign()*y.Sign() < 0 {
		q, r = q.Sub(decimal.NewFromInt(1)), r.Add(y.Decimal)
	}
	fraction := x.fraction || y.fraction
	if fraction {
		q = x.DivRound(y.Decimal, 16)
	}
	return exact{q, fraction}.value(), exact{r, fraction}.value(), nil
}

func round(value any, places int64) (any, error) {
	x, err := readExact(value)
	return exact{x.Round(int32(min(max(places, -maxDigits), maxDigits))), x.fraction && places > 0}.value(), err
}

func sum(list []any, key string) (any, error) {
	var total exact
	for _, item := range list {
		x, err := readExact(property(item, key))
		if err != nil {
			return nil, err
		}
		total = exact{total.Add(x.Decimal), total.fraction || x.fraction}
	}
	return total.value(), nil
}
