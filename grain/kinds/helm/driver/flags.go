package driver

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/torq-env/torq/grain"
)

// A grain's command-arguments are written for one `helm upgrade`. torq has Helm do that in steps, and gives each its flags.
type step int

const (
	forFetch step = 1 << iota
	forRender
	// forValues are flags that set values, which the release keeps.
	forValues
	// forApply are for an install and an upgrade, and forUpgrade only for the second.
	forApply
	forUpgrade
	forUninstall
	// byTorq are those that torq acts on itself, or that say what it does anyway.
	byTorq
)

// flagSteps has the flags that may be given. A name that ends in = takes a value.
var flagSteps = map[step]string{
	forFetch:                "ca-file= cert-file= key-file= keyring= insecure-skip-tls-verify plain-http verify devel",
	forRender:               "post-renderer= post-renderer-args= skip-schema-validation enable-dns render-subchart-notes",
	forValues:               "set= set-string= set-json= set-literal=",
	forRender | forApply:    "disable-openapi-validation",
	forApply | forUninstall: "timeout= no-hooks",
	byTorq:                  "values= version= create-namespace skip-crds install reset-values dependency-update hide-notes debug",
	forUpgrade:              "cleanup-on-fail history-max=",
	forApply: "wait wait-for-jobs atomic rollback-on-failure force force-replace force-conflicts server-side= " +
		"description= labels= qps= burst-limit=",
}

var shortFlags = map[string]string{"values": "f", "install": "i", "labels": "l"}

// insteadOf says what to use in place of a flag that would defeat the plan, or send the release elsewhere.
var insteadOf = map[string]string{
	"namespace": "target-namespace", "n": "target-namespace", "take-ownership": "`state: adopt`", "dry-run": "`auto-approve: false`",
	"kubeconfig": "the key kubeconfig", "kube-context": "agent.kubernetes.permissions.destination-context-name",
	"reuse-values": "values-files and inputs", "reset-then-reuse-values": "values-files and inputs", "set-file": "values-files and inputs",
	"repo": "the chart's address as source.path", "username": "HELM_REPO_USERNAME in a credential", "password": "HELM_REPO_PASSWORD in a credential",
}

type flag struct {
	name, value string
	steps       step
}

type flags []flag

// bare is the value of a flag that was given none.
const bare = "\x00"

// setSyntax is what Helm's --set reads as the end of a value, or the start of a list.
var setSyntax = strings.NewReplacer(`\`, `\\`, ",", `\,`, "{", `\{`)

var (
	// setsValue matches the last word, a NUL, and the start of a word that is within a value of --set.
	setsValue = regexp.MustCompile(`(?s)^--set(-string)?\x00.*=|\x00--set(-string)?=.*=`)
	// readsAgent matches the flags that run a program on the agent, or read one of its files.
	readsAgent = regexp.MustCompile(`^-(i?f|-(post-renderer|values|keyring|\w+-file))`)
)

// joinWords puts each word of command-arguments together. A rendered value in a --set stays one value.
func joinWords(words [][]grain.Value) (joined []string, _ error) {
	previous := ""
	for _, parts := range words {
		word := ""
		for _, part := range parts {
			switch text := part.Text(); {
			case part.Sensitive:
				return nil, errors.New("a sensitive value would show in Helm's command line; give it in the grain's inputs")
			case part.Verbatim && setsValue.MatchString(previous+"\x00"+word):
				word += setSyntax.Replace(text)
			default:
				word += text
			}
		}
		if flag := readsAgent.FindString(word); flag != "" && (parts[0].Verbatim || len(parts[0].Text()) < len(flag)) {
			return nil, fmt.Errorf("the flag %s reads or runs a file of the agent's, so the blueprint itself must spell it", flag)
		}
		joined, previous = append(joined, word), word
	}
	return joined, nil
}

func parseFlags(words []string) (given flags, err error) {
	set, steps := pflag.NewFlagSet("", pflag.ContinueOnError), map[string]step{}
	set.SetOutput(io.Discard)
	for to, names := range flagSteps {
		for name := range strings.FieldsSeq(names) {
			name, takesValue := strings.CutSuffix(name, "=")
			steps[name] = to
			if set.StringP(name, shortFlags[name], "", ""); !takesValue {
				set.Lookup(name).NoOptDefVal = bare
			}
		}
	}
	err = set.ParseAll(words, func(f *pflag.Flag, value string) error {
		given = append(given, flag{f.Name, value, steps[f.Name]})
		return nil
	})
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && insteadOf[unknown.GetSpecifiedName()] != "" {
		return nil, fmt.Errorf("torq cannot pass on the flag %s; use %s", unknown.GetSpecifiedName(), insteadOf[unknown.GetSpecifiedName()])
	} else if ok {
		return nil, fmt.Errorf("torq does not pass on the flag %s; it takes %s", unknown.GetSpecifiedName(), strings.Join(slices.Sorted(maps.Keys(steps)), ", "))
	} else if err == nil && set.NArg() > 0 {
		return nil, fmt.Errorf("%q is not a flag, nor a flag's value", set.Arg(0))
	}
	return given, err
}

// has reports whether a flag is given, and not as false.
func (all flags) has(name string) bool {
	return slices.ContainsFunc(all, func(f flag) bool { return f.name == name && (f.value != "false" || name == "server-side") })
}

func (all flags) values(name string) (values []string) {
	for _, f := range all {
		if f.name == name {
			values = append(values, f.value)
		}
	}
	return values
}

// args returns the flags for any of these steps.
func (all flags) args(steps step) (args []string) {
	for _, f := range all {
		if f.steps&steps != 0 {
			args = append(args, strings.TrimSuffix("--"+f.name+"="+f.value, "="+bare))
		}
	}
	return args
}
