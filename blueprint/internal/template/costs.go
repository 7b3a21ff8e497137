package template

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
)

// cost is the work of a function, beyond that of reading its arguments and keeping its result.
// BenchmarkRefusal shows when one is too low.
type cost struct {
	call    int
	byte    int  // of each text argument
	item    int  // of each list or object argument
	numbers bool // it reads its arguments as numbers
}

var costs = sync.OnceValue(func() map[string]cost {
	table := map[string]cost{}
	for names, c := range map[string]cost{
		"add add1 sub mul div mod max min biggest int int64 float64 maxf minf ceil floor round": {numbers: true},
		"plus minus times divided_by modulo abs at_least at_most":                               {numbers: true},
		"addf add1f subf mulf divf": {call: 100, numbers: true},
		"printf":                    {call: 40, numbers: true},

		"quote html urlquery escape escape_once url_encode json_escape newline_to_br":  {call: 8, byte: 2},
		"js shuffle snakecase kebabcase camelcase swapcase strip_html wrap wrapWith":   {call: 16, byte: 4},
		"title untitle initials nospace upper lower upcase downcase capitalize":        {byte: 1},
		"toJson mustToJson toRawJson mustToRawJson toPrettyJson mustToPrettyJson json": {call: 40, item: 8},

		"dict pick omit fromJson mustFromJson":              {call: unitsPerObject, item: 8},
		"merge mustMerge mergeOverwrite mustMergeOverwrite": {call: unitsPerObject, item: 32},
		"chunk mustChunk toStrings join":                    {item: 6},
		"keys values sortAlpha sort sort_natural uniq":      {item: 24},
		"sum where reject":                                  {item: 48},

		"uuidv4 sha1sum sha256sum sha512sum urlParse urlJoin encryptAES decryptAES deepCopy mustDeepCopy": {call: 100},
		"date htmlDate toDate mustToDate":        {call: 200, byte: 8},
		"dateInZone date_in_zone htmlDateInZone": {call: 2000, byte: 8},
		"semver semverCompare":                   {call: 500, byte: 100},
		"bcrypt htpasswd":                        {call: maxWork / 12},
		"derivePassword":                         {call: maxWork / 5},
		"genCA genSelfSignedCert genSignedCert":  {call: maxWork / 8},
		"genCAWithKey genSelfSignedCertWithKey genSignedCertWithKey buildCustomCert": {call: maxWork / 32},
	} {
		for name := range strings.FieldsSeq(names) {
			table[name] = c
		}
	}
	return table
})

// charge spends the cost of a function or filter before it runs.
func (r *run) charge(name string, args []any) {
	c := costs()[name]
	if slices.Contains([]string{"eq", "ne", "lt", "le", "gt", "ge"}, name) {
		c.numbers = slices.ContainsFunc(args, isNumeric)
	}
	r.spend(unitsPerCall + c.call)
	for _, arg := range args {
		switch v := arg.(type) {
		case string:
			r.spend(c.byte * len(v))
		case []any:
			r.spend(c.item * len(v))
		case map[string]any:
			r.spend(c.item * len(v))
		}
		if c.numbers {
			r.spend(numberCost(arg))
		}
	}
}

// numberCost is the work of reading a value as a number.
func numberCost(value any) int {
	if n, ok := value.(int64); ok && n == int64(int32(n)) || !isScalar(value) {
		return 0
	}
	digits := text(value)
	switch {
	case len(digits) > maxDigits:
		return 0
	case strings.ContainsAny(digits, "eE") && isDecimal(digits):
		return 400 + 2*len(digits)
	}
	return 50 + 2*len(digits)
}

// chargePattern spends the most that a regular expression can take to find its first match, or all.
func (r *run) chargePattern(pattern, subject string, all bool) {
	r.spend(100 + 16*len(pattern) + 4000*(strings.Count(pattern, `\p`)+strings.Count(pattern, `\P`)))
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return // the function reports it
	}
	size := programSize(tree)
	pass := (size + 2) * (len(subject) + 1) / 2
	r.spend(32*size + pass)
	if !all {
		return
	}
	r.spend(pass + 4*len(subject))
	if compiled, err := regexp.Compile(pattern); err == nil && readsAhead(tree, true) {
		affordable := (maxWork - r.budget.work) / (2 * pass)
		r.spend(2 * pass * len(compiled.FindAllStringIndex(subject, affordable+1)))
	}
}

// programSize is about how many instructions a regular expression compiles to.
func programSize(tree *syntax.Regexp) int {
	size := 1
	if tree.Op == syntax.OpLiteral {
		size = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		size += programSize(sub)
	}
	return size * max(tree.Min, tree.Max, 1)
}

// readsAhead reports whether finding each match may read the rest of the text, as a*b|a does:
// whether something can fail after a repetition without bound.
func readsAhead(tree *syntax.Regexp, last bool) bool {
	endless := tree.Op == syntax.OpStar || tree.Op == syntax.OpPlus || tree.Op == syntax.OpRepeat && tree.Max < 0
	for i, sub := range tree.Sub {
		followed := tree.Op == syntax.OpConcat && i < len(tree.Sub)-1 || tree.Min > 1
		if readsAhead(sub, last && !followed) {
			return true
		}
	}
	return endless && !last
}
