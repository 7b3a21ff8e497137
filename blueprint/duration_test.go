package blueprint_test

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/torq-env/torq/blueprint"
)

func TestDurations(t *testing.T) {
	for text, want := range map[string]string{
		"45s": "45s", "90s": "1m30s", "2h": "2h", "36h": "1d12h", "1d12h": "1d12h", "1w": "7d", "500ms": "500ms",
		"1.5h": "1h30m", "90": "1h30m", "53w": "371d", "PT2H30M": "2h30m", "P1DT0.5S": "1d500ms", "P2W": "14d", "P1M": "30d",
	} {
		if d, err := blueprint.ParseDuration(text); err != nil || blueprint.FormatDuration(d) != want {
			t.Errorf("%s = %v, %v; want %s", text, d, err, want)
		}
	}
	for want, texts := range map[string][]string{
		"is not a duration": {"", "h", "2 hours", "1h30", "1e3", "P", "P1DT", "PT1H1H", "P1H"},
		"more than zero":    {"0", "0s", "-1h", "PT0S"},
		"limit of 53w":      {"53w1s", "P2Y", "99999999999999999999999h", "PT99999999999999999999999H"},
	} {
		for _, text := range texts {
			_, err := blueprint.ParseDuration(text)
			wantError(t, err, want)
		}
	}
}

func TestFormattedDurationsParseBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := time.Duration(rapid.Int64Range(1, 53*7*24*3600*1000).Draw(t, "ms")) * time.Millisecond
		if got, err := blueprint.ParseDuration(blueprint.FormatDuration(want)); err != nil || got != want {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}
