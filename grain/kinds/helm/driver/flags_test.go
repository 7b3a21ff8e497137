package driver

import (
	"regexp"
	"strings"
	"testing"

	"github.com/torq-env/torq/grain"
)

func TestFlagsGoToTheirSteps(t *testing.T) {
	given, err := parseFlags(strings.Fields("--wait --timeout 5m -f a.yaml --set a=1,b=2 --plain-http --no-hooks=false --create-namespace"))
	if err != nil {
		t.Fatal(err)
	}
	for to, want := range map[step]string{
		forFetch:     "--plain-http",
		forRender:    "",
		forValues:    "--set=a=1,b=2",
		forApply:     "--wait --timeout=5m --no-hooks=false",
		forUninstall: "--timeout=5m --no-hooks=false",
	} {
		if got := strings.Join(given.args(to), " "); got != want {
			t.Errorf("step %d gets %q, want %q", to, got, want)
		}
	}
	if !given.has("create-namespace") || given.has("no-hooks") || given.values("values")[0] != "a.yaml" {
		t.Errorf("got %v", given)
	}
}

func TestFlagsThatAreRefused(t *testing.T) {
	for words, want := range map[string]string{
		"-n other":             "use target-namespace",
		"--kube-context=other": "destination-context-name",
		"--dry-run":            "auto-approve: false",
		"--take-ownership":     "state: adopt",
		"--reuse-values":       "values-files",
		"--wiat":               "wait, wait-for-jobs",
		"--timeout":            "needs an argument",
		"--wait other-chart":   `"other-chart" is not a flag`,
	} {
		if _, err := parseFlags(strings.Fields(words)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", words, err, want)
		}
	}
}

func TestDefaultReleasesAreLegalAndDiffer(t *testing.T) {
	legal, seen := regexp.MustCompile(`^[a-z]([-a-z0-9]{0,28}[a-z0-9])?$`), map[string]bool{}
	for _, env := range []string{"one", "two"} {
		for _, name := range []string{"app", "App", "1st", "日本", "web[eu]", "web[us]", "outer/a-very-long-name-of-a-grain[1]", "outer/a-very-long-name-of-a-grain[2]"} {
			release := defaultRelease(env, name)
			if !legal.MatchString(release) || seen[release] {
				t.Errorf("the grain %s gets the release %s", name, release)
			}
			seen[release] = true
		}
	}
}

func TestRenderedValuesInFlagsStayValues(t *testing.T) {
	// A part is rendered if it begins with $, and sensitive too if it begins with !.
	for words, want := range map[string]string{
		"--set a=|$x,admin=true":           `--set a=x\,admin=true`,
		"--wait --set-string=a=|${x}|,b=1": `--wait --set-string=a=\{x},b=1`,
		"--description $a,b":               "--description a,b",
		"--set a=1 --description=|$a,b":    "--set a=1 --description=a,b",
		"-f values/|$dev|.yaml":            "-f values/dev.yaml",
		"$--wait":                          "--wait",
		"--set a=|!secret":                 "would show in Helm's command line",
		"$--post-renderer=/bin/sh":         "must spell it",
		"--|$values=/etc/passwd":           "must spell it",
	} {
		var given [][]grain.Value
		for word := range strings.FieldsSeq(words) {
			var parts []grain.Value
			for part := range strings.SplitSeq(word, "|") {
				text := strings.TrimLeft(part, "$!")
				parts = append(parts, grain.Value{JSON: grain.TextOutput(text).Value, Verbatim: text != part, Sensitive: part[0] == '!'})
			}
			given = append(given, parts)
		}
		if got, err := joinWords(given); err == nil && strings.Join(got, " ") != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %q and %v, want %q", words, got, err, want)
		}
	}
}
