package template

import (
	"errors"
	"fmt"
	"strings"

	"github.com/shopspring/decimal"
)

var numberFilters = map[string]filter{
	"plus":       arithmetic(decimal.Decimal.Add),
	"minus":      arithmetic(decimal.Decimal.Sub),
	"times":      arithmetic(decimal.Decimal.Mul),
	"at_least":   arithmetic(func(a, b decimal.Decimal) decimal.Decimal { return decimal.Max(a, b) }),
	"at_most":    arithmetic(func(a, b decimal.Decimal) decimal.Decimal { return decimal.Min(a, b) }),
	"divided_by": newFilter(func(a, b any) (any, error) { quotient, _, err := divide(a, b); return quotient, err }),
	"modulo":     newFilter(func(a, b any) (any, error) { _, remainder, err := divide(a, b); return remainder, err }),
	"ceil":       newFilter(func(a any) (any, error) { x, err := readExact(a); return exactNumber{x.Ceil(), false}.value(), err }),
	"floor":      newFilter(func(a any) (any, error) { x, err := readExact(a); return exactNumber{x.Floor(), false}.value(), err }),
	"abs":        newFilter(func(a any) (any, error) { x, err := readExact(a); return exactNumber{x.Abs(), x.fraction}.value(), err }),
	"round":      newFilter(round, int64(0)),
	"sum":        newFilter(sum, ""),
}

// exactNumber is a number of any size. As in Ruby, one written with a point stays a fraction, even if whole.
type exactNumber struct {
	decimal.Decimal
	fraction bool
}

// readExact takes null for zero, so that a variable needs no first value.
func readExact(value any) (exactNumber, error) {
	if n, ok := value.(int64); ok {
		return exactNumber{Decimal: decimal.NewFromInt(n)}, nil
	}
	digits := "0"
	if value != nil {
		digits = strings.TrimSpace(text(value))
	}
	if isDecimal(digits) {
		if d, err := decimal.NewFromString(digits); err == nil && max(d.Exponent(), -d.Exponent()) <= maxDigits {
			return exactNumber{d, strings.ContainsAny(digits, ".eE")}, nil
		}
	}
	return exactNumber{}, fmt.Errorf("%.60q is not a number of at most %d digits", digits, maxDigits)
}

func readBoth(a, b any) (x, y exactNumber, err error) {
	if x, err = readExact(a); err == nil {
		y, err = readExact(b)
	}
	return x, y, err
}

func (x exactNumber) value() any {
	if x.fraction && x.IsInteger() {
		return number(x.String() + ".0")
	}
	return number(x.String())
}

func arithmetic(operation func(a, b decimal.Decimal) decimal.Decimal) filter {
	return newFilter(func(a, b any) (any, error) {
		x, y, err := readBoth(a, b)
		return exactNumber{operation(x.Decimal, y.Decimal), x.fraction || y.fraction}.value(), err
	})
}

// divide rounds the quotient of whole numbers down, and gives the remainder the divisor's sign.
func divide(a, b any) (quotient, remainder any, err error) {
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
	return exactNumber{q, fraction}.value(), exactNumber{r, fraction}.value(), nil
}

func round(value any, places int64) (any, error) {
	x, err := readExact(value)
	return exactNumber{x.Round(int32(min(max(places, -maxDigits), maxDigits))), x.fraction && places > 0}.value(), err
}

func sum(list []any, key string) (any, error) {
	var total exactNumber
	for _, item := range list {
		x, err := readExact(property(item, key))
		if err != nil {
			return nil, err
		}
		total = exactNumber{total.Add(x.Decimal), total.fraction || x.fraction}
	}
	return total.value(), nil
}
