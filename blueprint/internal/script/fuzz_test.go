package script_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/torq-env/torq/blueprint/internal/script"
)

// FuzzAnyCommand runs nothing: whatever the text, Bind refuses it or leaves no trace of the value.
func FuzzAnyCommand(f *testing.F) {
	for _, c := range slices.Concat(posixContexts, bashContexts) {
		f.Add(c.command)
	}
	f.Fuzz(func(t *testing.T, command string) {
		text, _, err := script.Bind(parts(command, script.Part{Text: "8675309", Data: true}))
		if err != nil || !strings.Contains(command, "§") || strings.Contains(command, "8675309") {
			return
		}
		if strings.Contains(text, "8675309") || strings.Contains(text, "\ufdd0") ||
			strings.Count(text, "${torq_value_1}") < strings.Count(command, "§") {
			t.Errorf("%q became %q", command, text)
		}
	})
}

// FuzzNestedContexts builds a word from the recipe, quotes within substitutions within heredocs and so on.
func FuzzNestedContexts(f *testing.F) {
	for i, value := range awkward {
		f.Add([]byte{byte(i), byte(i * 7), byte(i*5 + 3), byte(i * 3)}, value)
	}
	backquoted := strings.NewReplacer(`\`, `\\`, "`", "\\`", "$", `\$`).Replace
	f.Fuzz(func(t *testing.T, recipe []byte, value string) {
		value = strings.ToValidUTF8(strings.ReplaceAll(value[:min(len(value), 1000)], "\x00", ""), "")
		word, prints := "§", "§"
		for i, step := range recipe[:min(len(recipe), 6)] {
			end := "E" + strings.Repeat("F", i)
			choices := []context{
				{word + `"a\§"`, prints + `a\§`},
				{`'$§\'` + word, `$§\` + prints},
				{word + `$§`, prints + `$§`},
				{`\§` + word, `§` + prints},
				{"${u:-" + word + "}", prints},
				{`"$(p ` + word + `)"`, "[" + prints + "]"},
				{"\"$(x=`p " + backquoted(word) + "`; p \"$x\")\"", "[[" + prints + "]]"},
				{"\"$(cat <<" + end + "\n.§$(p " + word + ")\n" + end + "\n)\"", ".§[" + prints + "]"},
				{"\"$(cat <<'" + end + "'; p " + word + "\n$u\\§\n" + end + "\n)\"", "$u\\§\n[" + prints + "]"},
				{"\"$(case a in (a) p " + word + ";; esac # §\n)\"", "[" + prints + "]"},
				{`"${u:-` + word + `}"`, prints},
				{`"${PATH:+$(p ` + word + `)}"`, "[" + prints + "]"},
				{`"$(x=` + word + `.; p "${x#` + word + `}")"`, "[.]"},
				{`"$(for x in ` + word + `; do p "$x"; done)"`, "[" + prints + "]"},
				{`"$(x=a; p "${x/a/` + word + `}")"`, "[" + prints + "]"},
				{`"$(a=(` + word + `); cat <<< "${a[@]}."§.)"`, prints + ".§."},
				{`$'\t§\''` + word, "\t§'" + prints},
				{"\"$(cat <<-" + end + "\n\t.${u:-" + word + "}.\n\t" + end + "\n)\"", "." + prints + "."},
			}
			choice := choices[int(step)%len(choices)]
			word, prints = choice.command, choice.prints
		}
		for _, shell := range []string{"sh", "bash"} {
			// Shells have faults of their own at such depths, which plain text shows as well.
			pasted, _ := inShell(t, shell, strings.ReplaceAll("p "+word, "§", "%"), "")
			if pasted == strings.ReplaceAll("["+prints+"]", "§", "%") {
				checkContext(t, shell, context{"p " + word, "[" + prints + "]"}, value)
			}
		}
	})
}
