package template

import (
	"encoding/base64"
	"errors"
	"fmt"
	"html"
	"maps"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/osteele/tuesday"
)

// filter is a function whose first parameter is what is piped in. Its last ones may have defaults.
type filter struct {
	function reflect.Value
	defaults []any
}

func newFilter(function any, defaults ...any) filter {
	return filter{reflect.ValueOf(function), defaults}
}

func (f filter) parameters() int { return f.function.Type().NumIn() }

func (f filter) check(call filterCall) error {
	for _, option := range call.options {
		if call.name != "default" || option != "allow_false" || len(call.args) != 2 {
			return fmt.Errorf("has no option %q", option)
		}
	}
	most := f.parameters() - 1
	return checkArguments(len(call.args), most-len(f.defaults), most)
}

var htmlMarkup = regexp.MustCompile(`(?is)<script.*?(?:</script>|$)|<style.*?(?:</style>|$)|<!--.*?(?:-->|$)|<[^<>]*>`)

// filters are Liquid's standard ones, and Torque's. Those of github.com/osteele/liquid would round
// large numbers, take a mistyped one for zero, and cut characters in half.
var filters = sync.OnceValue(func() map[string]filter {
	all := map[string]filter{
		"key_access":  newFilter(func(any, any) {}), // liquidRun.filtered implements it
		"raw":         newFilter(func(value any) any { return value }),
		"default":     newFilter(orDefault, "", false),
		"json":        newFilter(func(value any) (string, error) { out, err := Encode(value); return string(out), err }),
		"json_escape": newFilter(func(s string) string { out := Quote(s); return string(out[1 : len(out)-1]) }),
		"date":        newFilter(formatDate, "%Y-%m-%d %H:%M:%S %z"),

		"append":         newFilter(func(s, suffix string) string { return s + suffix }),
		"prepend":        newFilter(func(s, prefix string) string { return prefix + s }),
		"downcase":       newFilter(strings.ToLower),
		"upcase":         newFilter(strings.ToUpper),
		"capitalize":     newFilter(capitalize),
		"strip":          newFilter(strings.TrimSpace),
		"lstrip":         newFilter(func(s string) string { return strings.TrimLeftFunc(s, unicode.IsSpace) }),
		"rstrip":         newFilter(func(s string) string { return strings.TrimRightFunc(s, unicode.IsSpace) }),
		"strip_newlines": newFilter(strings.NewReplacer("\r\n", "", "\n", "").Replace),
		"strip_html":     newFilter(func(s string) string { return htmlMarkup.ReplaceAllString(s, "") }),
		"newline_to_br":  newFilter(strings.NewReplacer("\r\n", "<br />\n", "\n", "<br />\n").Replace),
		"replace":        newFilter(strings.ReplaceAll, ""),
		"replace_first":  newFilter(replaceFirst, ""),
		"replace_last":   newFilter(replaceLast),
		"remove":         newFilter(func(s, old string) string { return strings.ReplaceAll(s, old, "") }),
		"remove_first":   newFilter(func(s, old string) string { return replaceFirst(s, old, "") }),
		"remove_last":    newFilter(func(s, old string) string { return replaceLast(s, old, "") }),
		"truncate":       newFilter(truncate, int64(50), "..."),
		"truncatewords":  newFilter(truncateWords, int64(15), "..."),
		"split":          newFilter(split),

		"escape":                 newFilter(escapeHTML),
		"escape_once":            newFilter(func(s string) string { return escapeHTML(html.UnescapeString(s)) }),
		"url_encode":             newFilter(url.QueryEscape),
		"url_decode":             newFilter(url.QueryUnescape),
		"base64_encode":          newFilter(encoder(base64.StdEncoding)),
		"base64_decode":          newFilter(decoder(base64.RawStdEncoding)),
		"base64_url_safe_encode": newFilter(encoder(base64.URLEncoding)),
		"base64_url_safe_decode": newFilter(decoder(base64.RawURLEncoding)),
	}
	maps.Copy(all, listFilters)
	maps.Copy(all, numberFilters)
	return all
})

var filterNames = sync.OnceValue(func() []string { return slices.Sorted(maps.Keys(filters())) })

var escapeHTML = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;", "'", "&#39;").Replace

func orDefault(value, fallback any, allowFalse bool) any {
	if isTruthy(value) || isNumeric(value) || value == false && allowFalse {
		return value
	}
	return fallback
}

func capitalize(s string) string {
	_, size := utf8.DecodeRuneInString(s)
	return strings.ToUpper(s[:size]) + strings.ToLower(s[size:])
}

func replaceFirst(s, old, with string) string { return strings.Replace(s, old, with, 1) }

func replaceLast(s, old, with string) string {
	if i := strings.LastIndex(s, old); i >= 0 {
		return s[:i] + with + s[i+len(old):]
	}
	return s
}

// skipCharacters returns the offset that follows the first n.
func skipCharacters(s string, n int64) int {
	for i := range s {
		if n--; n < 0 {
			return i
		}
	}
	return len(s)
}

func truncate(s string, length int64, ellipsis string) string {
	if length = max(length, 0); skipCharacters(s, length) == len(s) {
		return s
	}
	return s[:skipCharacters(s, length-int64(utf8.RuneCountInString(ellipsis)))] + ellipsis
}

func truncateWords(s string, count int64, ellipsis string) string {
	var kept strings.Builder
	count = max(count, 1)
	for word := range strings.FieldsSeq(s) {
		if count--; count < 0 {
			return kept.String()[1:] + ellipsis
		}
		kept.WriteByte(' ')
		kept.WriteString(word)
	}
	return s
}

// split is Ruby's: a space stands for any blanks, and empty items at the end are dropped.
func split(s, separator string) []string {
	if separator == " " {
		return strings.Fields(s)
	}
	items := strings.Split(s, separator)
	for len(items) > 0 && items[len(items)-1] == "" {
		items = items[:len(items)-1]
	}
	return items
}

func encoder(encoding *base64.Encoding) func(string) string {
	return func(s string) string { return encoding.EncodeToString([]byte(s)) }
}

func decoder(unpadded *base64.Encoding) func(string) (string, error) {
	return func(s string) (string, error) {
		data, err := unpadded.DecodeString(strings.TrimRight(s, "="+whitespace))
		return string(data), err
	}
}

var (
	dateLayouts = []string{
		time.RFC3339, "2006-01-02T15:04:05", "2006-01-02 15:04:05 -0700", time.DateTime, "2006-01-02 15:04", time.DateOnly,
		time.RFC1123Z, time.RFC1123, "January 2, 2006", "Jan 2, 2006", "2 January 2006", "2 Jan 2006",
	}
	wideField = regexp.MustCompile(`%\D{0,3}\d{3}`)
)

// formatDate works in UTC, unless the date names its zone, so that the server's own makes no difference.
func formatDate(date, format string) (string, error) {
	if date == "" {
		return "", nil
	}
	moment, err := parseDate(date)
	switch {
	case err != nil:
		return "", err
	case !strings.Contains(format, "%"):
		return "", fmt.Errorf("the format %q has no field; write one such as \"%%Y-%%m-%%d\"", format)
	case wideField.MatchString(format):
		return "", errors.New("a field of the format is wider than the limit of 99")
	}
	return tuesday.Strftime(format, moment)
}

func meansNow(date string) bool {
	return strings.EqualFold(date, "now") || strings.EqualFold(date, "today")
}

func parseDate(date string) (time.Time, error) {
	if meansNow(date) {
		return time.Now().UTC(), nil
	}
	if seconds, ok := asInteger(date); ok {
		return time.Unix(seconds, 0).UTC(), nil
	}
	for _, layout := range dateLayouts {
		if moment, err := time.ParseInLocation(layout, date, time.UTC); err == nil {
			return moment, nil
		}
	}
	return time.Time{}, fmt.Errorf(`%.60q is not "now", a number of seconds, or a date such as 2030-01-31T09:00:00Z`, date)
}
