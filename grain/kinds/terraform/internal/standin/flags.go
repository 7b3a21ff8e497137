package standin

import (
	"slices"
	"strings"
)

// takesValue lists the flags of init, plan and apply whose value may be the next argument.
var takesValue = []string{
	"backend-config", "backup", "exclude", "exclude-file", "from-module", "generate-config-out", "lock-timeout",
	"lockfile", "out", "parallelism", "plugin-dir", "replace", "state", "state-out", "target", "target-file",
	"var", "var-file",
}

// Flag is one of Terraform's options.
type Flag struct {
	// Name has no dashes.
	Name, Value string
	words       []string
}

type Flags []Flag

// Flags returns the options after the call's subcommand, without positional arguments.
func (c *Request) Flags() Flags { return ParseFlags(c.Args[min(1, len(c.Args)):]...) }

// ParseFlags returns the options among args.
func ParseFlags(args ...string) Flags {
	var flags Flags
	for i := 0; i < len(args); i++ {
		word := args[i]
		if !strings.HasPrefix(word, "-") {
			continue
		}
		name, value, joined := strings.Cut(strings.TrimLeft(word, "-"), "=")
		flag := Flag{Name: name, Value: value, words: []string{word}}
		if !joined && slices.Contains(takesValue, name) && i+1 < len(args) {
			i++
			flag.Value, flag.words = args[i], append(flag.words, args[i])
		}
		flags = append(flags, flag)
	}
	return flags
}

func (f Flags) Only(names ...string) Flags {
	return slices.DeleteFunc(slices.Clone(f), func(flag Flag) bool { return !slices.Contains(names, flag.Name) })
}

func (f Flags) Without(names ...string) Flags {
	return slices.DeleteFunc(slices.Clone(f), func(flag Flag) bool { return slices.Contains(names, flag.Name) })
}

// Words returns the flags as arguments.
func (f Flags) Words() (words []string) {
	for _, flag := range f {
		words = append(words, flag.words...)
	}
	return words
}

// Args returns the arguments of a command, such as "state pull", with these flags and then more.
func (f Flags) Args(command string, more ...string) []string {
	return slices.Concat(strings.Fields(command), f.Words(), more)
}
