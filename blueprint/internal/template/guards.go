package template

import (
	"math"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"time"
)

// A call cannot be interrupted, and its result is measured only once it exists. So the functions that can turn small
// arguments into a huge result, or into a long wait, are checked before they run.

const (
	// maxWork is in simple operations, and takes about a second.
	maxWork = 40_000_000
	// maxShortText is far above any real pattern, version, date format or private key.
	maxShortText   = 16 << 10
	maxCryptoCalls = 12
)

// guardCall takes the arguments in sprig's order.
func (r *run) guardCall(function string, args []any) {
	amount := func() float64 { n, _ := asFloat(args[0]); return n }
	size := func(i int) float64 { return float64(len(text(args[i]))) }
	items := func(i int) float64 { list, _ := args[i].([]any); return float64(len(list)) }
	count := func(in int, part string) float64 { return float64(strings.Count(text(args[in]), part)) }

	// mustChunk has the guard of chunk, and so on.
	if rest, ok := strings.CutPrefix(function, "must"); ok {
		function = strings.ToLower(rest[:1]) + rest[1:]
	}
	switch function {
	case "repeat":
		r.checkSize(amount() * size(1))
	case "indent", "nindent":
		r.checkSize(amount() * (count(1, "\n") + 1))
	case "replace":
		r.checkSize(count(2, text(args[0])) * size(1))
	case "join":
		r.checkSize(items(1) * size(0))
	case "wrapWith":
		r.checkSize(size(2) / max(amount()/2, 1) * size(1))
	case "toPrettyJson":
		r.checkSize(float64(r.measure(args[0]).indentation))
	case "fromJson":
		r.allocateJSON([]byte(text(args[0])))
	case "split", "splitList", "splitn":
		r.checkCount(count(len(args)-1, text(args[0])))
	case "chunk":
		r.checkCount(amount())
	case "until", "untilStep", "seq":
		r.checkCount(sequenceLength(function, args))
	case "randAlpha", "randAlphaNum", "randAscii", "randNumeric", "randBytes":
		r.checkSize(amount())
		r.checkWork(function, 32*amount())
	case "uniq":
		r.checkWork(function, 2*items(0)*(items(0)+size(0)/64))
	case "without":
		r.checkWork(function, 2*items(0)*float64(len(args)))
	case "regexMatch", "regexFind", "regexFindAll", "regexSplit", "regexReplaceAll", "regexReplaceAllLiteral":
		r.guardRegex(function, args)
	case "semver", "semverCompare", "buildCustomCert", "genCAWithKey", "genSelfSignedCertWithKey", "genSignedCertWithKey":
		r.checkShort(function, args)
	}
}

// guardFilter is guardCall for Liquid, whose first argument is what is piped in.
func (r *run) guardFilter(filter string, args []any) {
	switch filter {
	case "replace":
		r.guardCall(filter, []any{args[1], args[2], args[0]})
	case "join", "split":
		r.guardCall(filter, []any{args[1], args[0]})
	case "date":
		r.checkShort(filter, args)
	case "where", "reject", "sum", "sort", "sort_natural": // each item may be parsed as a long number
		r.checkWork(filter, 100*float64(len(args[0].([]any))))
	}
}

func (r *run) checkWork(function string, operations float64) {
	if operations > maxWork {
		r.fail("%s is past the limit on the work of one call; give it less data", function)
	}
}

func (r *run) checkShort(function string, args []any) {
	for _, arg := range args {
		s, _ := arg.(string)
		if len(s) > maxShortText {
			r.fail("an argument of %s is past the limit of 16 KiB", function)
		}
		r.allocate(len(s)) // a version or a certificate keeps a copy, where measure does not look
	}
}

// countCrypto counts a call of a function that is slow by design, and stops the clock for it: its time varies so
// widely that a deadline would fail a sound template now and then.
func (r *run) countCrypto(function string, args []any) (restartClock func()) {
	switch {
	case slices.Contains(slowCrypto, function):
		r.budget.cryptoCalls++
	case function == "genPrivateKey" && args[0] != "ecdsa" && args[0] != "ed25519":
		r.budget.cryptoCalls += 7
	default:
		return func() {}
	}
	if r.budget.cryptoCalls > maxCryptoCalls {
		r.fail("the template is past the limit of 12 password hashes and certificates in one rendering; " +
			"an RSA or DSA key counts as 7")
	}
	left := time.Until(r.budget.deadline)
	return func() { r.budget.deadline = time.Now().Add(left) }
}

var slowCrypto = []string{"bcrypt", "htpasswd", "derivePassword", "genCA", "genSelfSignedCert", "genSignedCert"}

// guardRegex bounds the worst case of a search: each instruction of the pattern, at each byte of the text.
func (r *run) guardRegex(function string, args []any) {
	r.checkShort(function, []any{text(args[0])})
	pattern, subject := text(args[0]), text(args[1])
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return // the function reports it
	}
	search := (programSize(tree) + 2) * (len(subject) + 64)
	r.checkWork(function, float64(search))
	compiled, err := regexp.Compile(pattern)
	if err != nil || function == "regexMatch" || function == "regexFind" {
		return
	}
	most := maxSteps
	if readsAhead(tree, true) {
		most = min(most, maxWork/search)
	}
	matches := compiled.FindAllStringIndex(subject, most+1)
	if len(matches) > most {
		r.checkWork(function, math.Inf(1))
	}
	if strings.HasPrefix(function, "regexReplace") {
		replacement, matched := text(args[2]), 0
		for _, match := range matches {
			matched += match[1] - match[0]
		}
		r.checkSize(float64(len(matches)) * float64(len(replacement)))
		r.checkSize(float64(matched) * float64(strings.Count(replacement, "$")))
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

func sequenceLength(function string, args []any) float64 {
	n := make([]float64, len(args))
	for i, arg := range args {
		n[i], _ = asFloat(arg)
		if math.Abs(n[i]) > 1<<53 {
			return math.Inf(1) // sprig's counter would overflow and never end
		}
	}
	switch {
	case len(n) == 1:
		return math.Abs(n[0])
	case len(n) == 2:
		return math.Abs(n[1] - n[0])
	case len(n) == 3 && function == "seq":
		return math.Abs(n[2]-n[0]) / max(math.Abs(n[1]), 1)
	case len(n) == 3:
		return math.Abs(n[1]-n[0]) / max(math.Abs(n[2]), 1)
	}
	return 0
}
