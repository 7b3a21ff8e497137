package template

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	gotemplate "text/template"

	"github.com/Masterminds/sprig/v3"
)

// forbidden are sprig's functions that read the machine.
var forbidden = []string{"env", "expandenv", "getHostByName"}

var functions = sync.OnceValue(func() map[string]reflect.Value {
	all := sprig.GenericFuncMap()
	maps.Copy(all, map[string]any{
		// run.call implements these four; they are here for their signatures.
		"and":   func(any, ...any) {},
		"or":    func(any, ...any) {},
		"not":   func(any) {},
		"index": func(any, ...any) {},

		"raw":      func(value any) any { return value },
		"len":      length,
		"print":    fmt.Sprint,
		"println":  fmt.Sprintln,
		"printf":   printf,
		"html":     gotemplate.HTMLEscaper,
		"js":       gotemplate.JSEscaper,
		"urlquery": gotemplate.URLQueryEscaper,
		"eq": func(a, b any, more ...any) bool {
			return equal(a, b) || slices.ContainsFunc(more, func(c any) bool { return equal(a, c) })
		},
		"ne": func(a, b any) bool { return !equal(a, b) },
		"lt": ordering(func(c int) bool { return c < 0 }),
		"le": ordering(func(c int) bool { return c <= 0 }),
		"gt": ordering(func(c int) bool { return c > 0 }),
		"ge": ordering(func(c int) bool { return c >= 0 }),

		// Sprig's own round large numbers, or answer in a different order each time.
		"fromJson":     func(s string) any { value, _ := decode([]byte(s)); return value },
		"mustFromJson": func(s string) (any, error) { return decode([]byte(s)) },
		"keys":         sortedKeys,
		"values":       sortedValues,

		// Sprig's own take seconds on a large value.
		"deepCopy":     clone,
		"mustDeepCopy": clone,
	})
	table := make(map[string]reflect.Value, len(all))
	for name, function := range all {
		if !slices.Contains(forbidden, name) {
			table[name] = reflect.ValueOf(function)
		}
	}
	return table
})

var functionNames = sync.OnceValue(func() []string { return slices.Sorted(maps.Keys(functions())) })

func isFunction(name string) bool { return functions()[name].IsValid() }

// adaptArguments keeps sprig from printing Go syntax, and from treating an invalid number as zero.
func adaptArguments(function string, args []any) error {
	for i, arg := range args {
		switch function {
		case "quote", "squote", "cat", "toString", "html", "js", "urlquery":
			args[i] = text(arg)
		case "print", "println":
			if _, isInteger := arg.(int64); !isInteger {
				args[i] = text(arg)
			}
		case "join", "toStrings", "sortAlpha":
			args[i] = texts(arg)
		case "add", "add1", "sub", "mul", "div", "mod", "max", "min", "biggest":
			n, ok := asInteger(arg)
			if !ok {
				return fmt.Errorf("%q is not a 64-bit whole number; addf, subf, mulf and divf take fractions", text(arg))
			}
			args[i] = n
		case "addf", "add1f", "subf", "mulf", "divf", "maxf", "minf", "ceil", "floor", "round":
			n, ok := asFloat(arg)
			if !ok {
				return fmt.Errorf("%q is not a number", text(arg))
			}
			args[i] = n
		case "int", "int64":
			if n, ok := asInteger(arg); ok {
				args[i] = n // sprig would read 010 as octal
			} else if f, ok := asFloat(arg); ok && f > -1<<63 && f < 1<<63 {
				args[i] = f
			} else if isTruthy(arg) && arg != true {
				return fmt.Errorf("%q is not a number that fits in 64 bits", text(arg))
			}
		case "merge", "mustMerge", "mergeOverwrite", "mustMergeOverwrite":
			if i > 0 {
				args[i] = clone(arg) // merging a map into itself would never end
			}
		}
	}
	return nil
}

func texts(value any) any {
	if list, ok := value.([]any); ok {
		return mapList(list, func(item any) any { return text(item) })
	} else if value == nil {
		return nil
	}
	return text(value)
}

func length(value any) (int, error) {
	switch v := value.(type) {
	case nil:
		return 0, nil
	case string:
		return len(v), nil
	case []any:
		return len(v), nil
	case map[string]any:
		return len(v), nil
	}
	return 0, fmt.Errorf("%s has no length", describe(value))
}

func sortedKeys(objects ...map[string]any) []string {
	var keys []string
	for _, object := range objects {
		keys = append(keys, slices.Sorted(maps.Keys(object))...)
	}
	return keys
}

func sortedValues(object map[string]any) []any {
	return mapList(sortedKeys(object), func(key string) any { return object[key] })
}

// printf is fmt.Sprintf with arguments that fit themselves to their verbs.
func printf(format string, args ...any) (string, error) {
	state := &printing{}
	for i, arg := range args {
		args[i] = printed{arg, state}
	}
	// A first pass prints no argument, so that any %! in it is an error from fmt, and not data.
	if strings.Contains(fmt.Sprintf(strings.ReplaceAll(format, "%%", ""), args...), "%!") {
		return "", errors.New("the format does not match the number of arguments")
	}
	state.live = true
	out := fmt.Sprintf(format, args...)
	return out, state.err
}

type printing struct {
	live bool
	size int
	err  error
}

type printed struct {
	value any
	state *printing
}

func (p printed) Format(f fmt.State, verb rune) {
	if !p.state.live || p.state.err != nil {
		return
	}
	var value any
	ok := true
	switch _, isText := p.value.(string); {
	case strings.ContainsRune("svq", verb), isText && (verb == 'x' || verb == 'X'):
		value = text(p.value)
	case strings.ContainsRune("eEfFgG", verb):
		value, ok = asFloat(p.value)
	case verb == 't':
		value, ok = p.value.(bool)
	case verb == 'd' && isLongInteger(p.value):
		value, verb = text(p.value), 's'
	default:
		value, ok = asInteger(p.value)
		ok = ok && strings.ContainsRune("bcdoOxXU", verb)
	}
	if !ok {
		p.state.err = fmt.Errorf("%%%c cannot print %s", verb, describe(p.value))
		return
	}
	written, _ := fmt.Fprintf(f, fmt.FormatString(f, verb), value)
	if p.state.size += written; p.state.size > MaxValue {
		p.state.err = errTooLarge
	}
}

func isLongInteger(value any) bool {
	n, ok := value.(json.Number)
	return ok && !strings.ContainsAny(string(n), ".eE")
}
