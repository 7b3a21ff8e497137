package template

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
)

// selective lists the functions that look at a map's names, and at only some of its values or none.
var selective = []string{"hasKey", "keys", "len", "empty", "not", "pick", "omit", "dig", "pluck"}

// editing lists the functions that change a map in place.
var editing = []string{"set", "unset", "merge", "mustMerge", "mergeOverwrite", "mustMergeOverwrite"}

// constantTime lists the functions that touch one entry at most. Measuring their arguments and results would make a
// loop that fills a map quadratic.
var constantTime = []string{"get", "set", "unset", "hasKey", "len"}

func (r *run) call(name string, args []any) any {
	switch name {
	case "and", "or":
		return args[len(args)-1] // command has returned any earlier one that decides
	case "not":
		return !isTruthy(args[0])
	case "index":
		return r.index(args[0], args[1:])
	case "get":
		if v, ok := args[0].(*view); ok && !r.changed(v) {
			key := r.textOf(args[1])
			if _, ok := v.table.Entries[key]; !ok {
				return ""
			}
			return r.entry(v, key)
		}
	}
	for i, arg := range args {
		if v, ok := arg.(*view); ok && slices.Contains(selective, name) && (name != "dig" || i == len(args)-1) {
			args[i] = r.materializeSome(v, valuesRead(name, args))
		} else {
			args[i] = r.materialize(arg)
		}
	}
	if slices.Contains(editing, name) {
		r.edit()
	}
	function := functions()[name]
	if slices.Contains(constantTime, name) {
		return r.invoke(name, function, args)
	}
	r.measureArguments(function, args)
	r.guardCall(name, args)
	if err := adaptArguments(name, args); err != nil {
		r.failOn(name, err)
	}
	return r.invoke(name, function, args)
}

// measureArguments measures a variadic function's arguments together, since it may join them all.
func (r *run) measureArguments(function reflect.Value, args []any) {
	if function.Type().IsVariadic() {
		r.measure(args)
		return
	}
	for _, arg := range args {
		r.measure(arg)
	}
}

// valuesRead says which values of a map a function sees, so that a sensitive sibling is left unread.
func valuesRead(function string, args []any) func(name string) bool {
	named := func(name string) bool {
		return slices.ContainsFunc(args, func(arg any) bool { return isScalar(arg) && text(arg) == name })
	}
	switch function {
	case "pick", "dig", "pluck":
		return named
	case "omit":
		return func(name string) bool { return !named(name) }
	}
	return func(string) bool { return false }
}

func checkArity(function reflect.Type, given int) error {
	if function.IsVariadic() {
		return checkArguments(given, function.NumIn()-1, math.MaxInt)
	}
	return checkArguments(given, function.NumIn(), function.NumIn())
}

func checkArguments(given, least, most int) error {
	bound, want, noun := "", min(max(given, least), most), "arguments"
	switch {
	case given == want:
		return nil
	case least < most && given < least:
		bound = "at least "
	case least < most:
		bound = "at most "
	}
	if want == 1 {
		noun = "argument"
	}
	return fmt.Errorf("takes %s%d %s, not %d", bound, want, noun, given)
}

func (r *run) invoke(name string, function reflect.Value, args []any) any {
	signature := function.Type()
	if err := checkArity(signature, len(args)); err != nil {
		r.fail("%s %v", name, err)
	}
	in := make([]reflect.Value, len(args))
	for i, arg := range args {
		want := signature.In(min(i, signature.NumIn()-1))
		if signature.IsVariadic() && i >= signature.NumIn()-1 {
			want = want.Elem()
		}
		if in[i] = r.convert(r.materialize(arg), want); !in[i].IsValid() {
			if r.dialect == Liquid {
				i-- // what is piped in comes first, and always fits
			}
			r.fail("argument %d of %s must be %s, not %s", i+1, name, describe(normalize(reflect.Zero(want).Interface())), describe(arg))
		}
	}
	r.allocate(callSize)
	restartClock := r.countCrypto(name, args)
	result, err := callSafely(function, in)
	restartClock()
	if errors.Is(err, errTooLarge) {
		r.fail("%v", errTooLarge)
	} else if err != nil {
		r.failOn(name, err)
	}
	if f, ok := result.(float64); ok && (math.IsNaN(f) || math.IsInf(f, 0)) {
		r.fail("the result of %s is not a finite number", name)
	}
	if !slices.Contains(constantTime, name) {
		r.allocate(r.measure(result).memory())
	}
	return result
}

// callSafely turns a panic into an error: sprig panics on bad arguments.
func callSafely(function reflect.Value, in []reflect.Value) (result any, err error) {
	defer func() {
		if recovered := recover(); recovered != nil {
			err = fmt.Errorf("%v", recovered)
		}
	}()
	out := function.Call(in)
	if len(out) == 0 {
		return nil, nil
	}
	if err, failed := out[len(out)-1].Interface().(error); failed {
		return nil, err
	}
	return normalize(out[0].Interface()), nil
}

// convert fits a value to a parameter. Inputs are text, so text may stand for a number or a bool.
// The result is invalid where it cannot.
func (r *run) convert(value any, want reflect.Type) reflect.Value {
	switch want.Kind() {
	case reflect.String:
		return reflect.ValueOf(r.textOf(value)).Convert(want)
	case reflect.Int, reflect.Int64, reflect.Uint32:
		if n, ok := asInteger(value); ok {
			return reflect.ValueOf(n).Convert(want)
		}
	case reflect.Float64:
		if n, ok := asFloat(value); ok {
			return reflect.ValueOf(n)
		}
	case reflect.Bool:
		if s, ok := value.(string); ok && (s == "true" || s == "false") {
			return reflect.ValueOf(s == "true")
		}
	case reflect.Interface, reflect.Slice, reflect.Map:
		if value == nil {
			return reflect.Zero(want)
		}
	}
	if v := reflect.ValueOf(value); v.IsValid() && v.Type().AssignableTo(want) {
		return v
	}
	return reflect.Value{}
}
