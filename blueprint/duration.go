package blueprint

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/sosodev/duration"
)

const (
	day         = 24 * time.Hour
	week        = 7 * day
	maxDuration = 53 * week
	decimal     = `\d+(?:\.\d+)?`
)

var (
	durationUnits = map[string]time.Duration{
		"w": week, "d": day, "h": time.Hour, "m": time.Minute, "s": time.Second, "ms": time.Millisecond,
	}
	bareMinutes   = regexp.MustCompile(`^` + decimal + `$`)
	durationPart  = regexp.MustCompile(`(` + decimal + `)(ms|[wdhms])`)
	durationParts = regexp.MustCompile(`^(?:` + durationPart.String() + `)+$`)
	// The library alone takes repeated and misordered parts, and keeps only one of them.
	isoDuration = regexp.MustCompile(strings.ReplaceAll(`^P(#Y)?(#M)?(#W)?(#D)?(T(#H)?(#M)?(#S)?)?$`, "#", decimal))
)

// ParseDuration reads 90s, 2h, 1d12h, 1w, 500ms, ISO 8601 such as PT2H30M, or a bare number of
// minutes. The duration must be positive, and at most 53 weeks.
func ParseDuration(text string) (time.Duration, error) {
	unsigned, negative := strings.CutPrefix(strings.TrimSpace(text), "-")
	nanoseconds, ok := readDuration(unsigned)
	switch {
	case !ok:
		return 0, fmt.Errorf("%q is not a duration; write one like 90s, 2h, 1d12h, 1w or PT2H, or a number of minutes", text)
	case negative || nanoseconds < 1:
		return 0, fmt.Errorf("the duration %q must be more than zero", text)
	case nanoseconds > float64(maxDuration):
		return 0, fmt.Errorf("the duration %q is longer than the limit of 53w", text)
	}
	// A float cannot hold every nanosecond of a year, but it does hold every microsecond.
	return max(time.Duration(math.Round(nanoseconds)).Round(time.Microsecond), time.Microsecond), nil
}

// readDuration counts in floating point, so that a huge number cannot wrap around into range.
func readDuration(text string) (nanoseconds float64, ok bool) {
	if bareMinutes.MatchString(text) {
		text += "m"
	}
	if durationParts.MatchString(text) {
		for _, part := range durationPart.FindAllStringSubmatch(text, -1) {
			count, _ := strconv.ParseFloat(part[1], 64) // out of range gives infinity
			nanoseconds += count * float64(durationUnits[part[2]])
		}
		return nanoseconds, true
	}
	if !isoDuration.MatchString(text) || strings.HasSuffix(text, "P") || strings.HasSuffix(text, "T") {
		return 0, false
	}
	iso, err := duration.Parse(text)
	if err != nil {
		return 0, false
	}
	days := iso.Years*365 + iso.Months*30 + iso.Weeks*7 + iso.Days
	return (((days*24+iso.Hours)*60+iso.Minutes)*60 + iso.Seconds) * float64(time.Second), true
}

// FormatDuration writes a duration to the nearest millisecond, as [ParseDuration] reads it:
// 2h, 1d12h, 1h30m, 45s.
func FormatDuration(d time.Duration) string {
	d = d.Round(time.Millisecond)
	if d == 0 {
		return "0s"
	}
	var text strings.Builder
	if d < 0 {
		text.WriteByte('-')
		d = d.Abs()
	}
	for _, name := range []string{"d", "h", "m", "s", "ms"} {
		if unit := durationUnits[name]; d >= unit {
			fmt.Fprintf(&text, "%d%s", d/unit, name)
			d %= unit
		}
	}
	return text.String()
}
