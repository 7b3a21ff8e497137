package driver

import (
	"regexp"
	"strings"
	"testing"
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
