package script_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/torq-env/torq/blueprint/internal/script"
)

// parts puts the value wherever a command has a §.
func parts(command string, value script.Part) []script.Part {
	var all []script.Part
	for _, text := range strings.Split(command, "§") {
		all = append(all, script.Part{Text: text}, value)
	}
	return all[:len(all)-1]
}

// inShell binds a command, and returns what a real shell prints for it. p prints each argument in brackets.
func inShell(t *testing.T, shell, command, value string) (string, error) {
	t.Helper()
	text, values, err := script.Bind(parts(command, script.Part{Text: value, Data: true}))
	if err != nil {
		return "", err
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "script"), []byte(`p() { printf '[%s]' "$@"; }`+"\n"+text), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(shell, "script")
	cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin", "LC_ALL=C.UTF-8", "want=" + value}
	for i, value := range values {
		cmd.Env = append(cmd.Env, fmt.Sprintf("torq_value_%d=%s", i+1, value.Text))
	}
	output, _ := cmd.CombinedOutput()
	if _, err := os.Stat(filepath.Join(dir, "ran")); err == nil {
		t.Errorf("%s ran the value %q in\n%s", shell, value, text)
	}
	return string(output), nil
}

// A context is a command, and what it prints. Both have § for the value.
type context struct{ command, prints string }

var posixContexts = []context{
	{`p §`, `[§]`},
	{`p a§b §§ 1§2`, `[a§b][§§][1§2]`},
	{`p "§" "a § b"`, `[§][a § b]`},
	{`p '§' 'a $b § "c" \§'`, `[§][a $b § "c" \§]`},
	{`x=1; p $x§ "$x§" ${x}§`, `[1§][1§][1§]`},
	{`p $§ "$§" '$§' \$§ "\$§" \\$§ "a$§$§"`, `[$§][$§][$§][$§][$§][\$§][a$§$§]`},
	{`[ "$$§" = "$$$want" ] && [ $$§ = "$$$want" ] && p same`, `[same]`},
	{`p \§ \\§ "\§" "\\§" "\\\§"`, `[§][\§][\§][\§][\\§]`},
	{"p a\\\n§ \"b\\\n§\" §\\\nc", `[a§][b§][§c]`},
	{"p $\\\n§ \"$\\\n§\"", `[$§][$§]`},
	{`x=§; y=a§ z="§"; export e=§; p "$x" "$y" "$z" "$e"`, `[§][a§][§][§]`},
	{`f() { local x=§; p "$x" §; }; f`, `[§][§]`},
	{`export "e=§"; p "$e"`, `[§]`},
	{`IFS=a1; p § ~§`, `[§][~§]`},
	{`p "$(p § "§" '§')"`, `[[§][§][§]]`},
	{"x=`p § \"§\" '§' \\$§ \\\\§ \\\\$§`; p \"$x\"", `[[§][§][§][$§][§][$§]]`},
	{"p \"`p \\\"§\\\" '§'`\"", `[[§][§]]`},
	{"x=`y=\\`p § '§'\\`; p \"$y\" § # §`; p \"$x\"", `[[[§][§]][§]]`},
	{"x=`(p §)`; y=`echo \\$x | :; echo \\\\$`; p \"$x\" § $y", `[[§]][§][$]`},
	{`p ${u:-§} "${u:-§}" ${u-"§"} "${u-"§"}" ${u:-'§'} "${u:-'§'}"`, `[§][§][§][§][§]['§']`},
	{`x=1; p ${x:+a§} "${x+$§}" "${u:=§}" "${v:-${w:-§}}"`, `[a§][$§][§][§]`},
	{`x="${want}.b"; p "${x#§}" ${x##§} "${x#"§"}" "${x#'§'}"; x="a.$want"; p "${x%§}"`, `[.b][.b][.b][.b][a.]`},
	{`case § in "x$want") p no ;; §) p yes ;; esac; case "x$want" in §) p no ;; x'§') p yes ;; esac`, `[yes][yes]`},
	{`for x in § "§"; do p "$x"; done`, `[§][§]`},
	{`if [ x§ = "x$want" ]; then p yes; fi`, `[yes]`},
	{"p a # it's §\n# §\np b #§", `[a][b]`},
	{"p a#§ 'é§' ü§", `[a#§][é§][ü§]`},
	{"p a |\n# §\ncat; if true # §\nthen # §\np b; fi; case a in # §\na) # §\n;; # §\nesac", `[a][b]`},
	{"cat <<EOF\n§\n'§' \"§\" $§ \\§ \\$§ ${u:-§} $(p §) `p §`\nEOF\np §", "§\n'§' \"§\" $§ \\§ $§ § [§] [§]\n[§]"},
	{"cat <<'EOF'\n§\n$a `b` \\$§ \\§ $§ \\\nTORQ_EOF \\\\\nEOF\np §", "§\n$a `b` \\$§ \\§ $§ \\\nTORQ_EOF \\\\\n[§]"},
	{"cat <<\"E F\" | cat; p §\n$a§\nE F", "$a§\n[§]"},
	{"cat <<\\EOF\n\n$a§\nEOF\n", "\n$a§\n"},
	{"cat <<''\n$a§\n\np §", "$a§\n[§]"},
	{"cat <<-EOF\n\t§\n\t\ta§\n\tEOF\np §", "§\na§\n[§]"},
	{"cat <<-'EOF'\n\t§\n\t\t$a§\n\tEOF\np §", "§\n$a§\n[§]"},
	{"cat <<'A'; cat <<B; cat <<'C'\n$a§\nA\n$u§\nB\n$c\nC\np §", "$a§\n§\n$c\n[§]"},
	{"p \"$(cat <<'EOF'\n$a§.\nEOF\n)\"", `[$a§.]`},
	{"x=`cat <<'EOF'\n$a§.\nEOF`; p \"$x\"", `[$a§.]`},
	{`p $(( $(p § | wc -c) > 0 ))`, `[1]`},
	{`sh -c 'printf "[%s]" "$1"' - §; x=§; eval 'p "$x"'; p sh §`, `[§][§][sh][§]`},
	{"sh -c cat <<EOF\n§\nEOF\necho cat > s; sh s <<'EOF'\n§\nEOF", "§\n§\n"},
	{`printf '[%s]' §; printf -- '[%s]' §`, `[§][§]`},
}

var bashContexts = []context{
	{`p $'§' $'a\t§\'§\\§\§$§' $"§"`, "[§][a\t§'§\\§\\§$§][§]"},
	{`cat <<< §; cat <<< "a§"`, "§\na§\n"},
	{`[[ $want == § && x$want != § && x§ ]] && p yes`, `[yes]`},
	{`[[ a${want}b =~ ^a(§)b$ && a$want =~ ^a§$ && ! x$want =~ ^§$ && a$want =~ "a§" ]] && p yes`, `[yes]`},
	{`[[ a$want == @(b|a§) && x$want != @(§) ]] && p yes`, `[yes]`},
	{`x=a.b; p "${x/./§}" "${x//./'§'}"; x="<$want>"; p "${x/<§>/-}"`, `[a§b][a§b][-]`},
	{"x=a.b; y=$want.; cat <<EOF\n${x/./§} ${y#§}\nEOF", "a§b .\n"},
	{`a=(§ "§" [5]=§); a+=(§); a[9]=§; p "${a[@]}"`, `[§][§][§][§][§]`},
	{`declare x=§; declare -a a=(§); declare -A m=([k]=§); p "$x" "${a[0]}" "${m[k]}"`, `[§][§][§]`},
	{`p {a,§}b`, `[ab][§b]`},
	{`cat <(p §)`, `[§]`},
	{`printf -v x %s §; read -r -p § y <<< b; p "$x" "$y"`, `[§][b]`},
	{`p "${u:-$'\t§'}"`, "[\t§]"},
}

var awkward = []string{
	"", "plain", " two  words\t", "*", "[a-z]?", `'`, `"`, `\`, `a\nb\\`, "$(touch ran)`touch ran`", "'; touch ran; '", `"; touch ran; "`,
	"a[$(touch ran)]", "\nEOF\ntouch ran\nTORQ_EOF\n\n", "\tindented\n\ttoo", "$want ${x} $1 !!", "&", "-n", "{a,b} ~ #", "\x01\x7f\r", "é\ufdd0$1",
}

func checkContext(t *testing.T, shell string, c context, value string) {
	t.Helper()
	got, err := inShell(t, shell, c.command, value)
	if want := strings.ReplaceAll(c.prints, "§", value); err != nil || got != want {
		t.Errorf("%s, with %q in\n%s\ngot  %q, %v\nwant %q", shell, value, c.command, got, err, want)
	}
}

func FuzzAValueIsDataInEveryContext(f *testing.F) {
	for _, value := range awkward {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		// Values come from JSON, and here pass through the environment.
		value = strings.ToValidUTF8(strings.ReplaceAll(value[:min(len(value), 1000)], "\x00", ""), "")
		for _, c := range posixContexts {
			checkContext(t, "sh", c, value)
		}
		for _, c := range slices.Concat(posixContexts, bashContexts) {
			checkContext(t, "bash", c, value)
		}
	})
}

func TestWhereBashEvaluatesAValue(t *testing.T) {
	const number, name, key, reread = "whole number", "variable's name", "array's key", "as script"
	for _, tt := range []struct{ command, value, prints, refusal string }{
		{`p $((§ + 1)) "$((2*§))" $[§] $(( ${u:-§} )) $((10#§))`, "2", "[3][4][2][2][2]", number},
		{`p $((§))`, "-2", "[-2]", number},
		{"cat <<EOF\n$((§))\nEOF", "2", "2\n", number},
		{"p `echo $((§))`", "2", "[2]", number},
		{`((x = §)); p $x`, "2", "[2]", number},
		{`for ((i = 0; i < §; i++)); do p $i; done`, "2", "[0][1]", number},
		{`let x=§ "y = §" 'z = §'; p $x $y $z`, "2", "[2][2][2]", number},
		{`command let x=§; p $x`, "2", "[2]", number},
		{`a=(a b c); p ${a[§]}`, "2", "[c]", number},
		{`a[§]=x; p ${!a[@]}`, "2", "[2]", number},
		{`a=([§]=x); p ${!a[@]}`, "2", "[2]", number},
		{`declare a[§]=x; p ${!a[@]}`, "2", "[2]", number},
		{`declare "a[§]=x"; p ${!a[@]}`, "2", "[2]", number},
		{`a=(a b c); unset 'a[§]'; p ${a[@]}`, "1", "[a][c]", number},
		{`s=abcdef; p ${s:§}`, "2", "[cdef]", number},
		{`s=abcdef; p "${s:1:§}"`, "2", "[bc]", number},
		{`[[ § -eq 2 ]] && p yes`, "2", "[yes]", number},
		{`[[ 1 -lt "§" ]] && p yes`, "2", "[yes]", number},
		{`declare -i x=§; p $x`, "2", "[2]", number},
		{`declare -i x; x=§; p $x`, "2", "[2]", number},
		{`declare -i x; for x in §; do p $x; done`, "2", "[2]", number},
		{`declare -i x; : ${x:=§}; p $x`, "2", "[2]", number},
		{`OPTIND=§; p $OPTIND`, "2", "[2]", number},
		{`p a >&§`, "2", "[a]", "file descriptor"},
		{`[[ -v § ]] && p yes`, "PATH", "[yes]", name},
		{`[ -v § ] && p yes`, "PATH", "[yes]", name},
		{`printf -v § a; p $x`, "x", "[a]", name},
		{`read -r § <<< a; p $x`, "x", "[a]", name},
		{`read -ra § <<< a; p $x`, "x", "[a]", name},
		{`x=a; unset §; p $x`, "x", "[]", name},
		{`export §=a MY_§=b; p $x $MY_x`, "x", "[a][b]", name},
		{`declare "§=a"; p $x`, "x", "[a]", name},
		{`x=a; declare -n r=§; p $r`, "x", "[a]", name},
		{`declare -A m=([§]=a); m[§]+=b; p ${m[§]} "${m["§"]}" ${!m[@]}`, "eu-west-1", "[ab][ab][eu-west-1]", key},
		{`eval "p §" '§'; command eval p §`, "a/b", "[a/b][a/b][a/b]", reread},
		{`trap 'p §' EXIT`, "a", "[a]", reread},
		{`sh -c 'printf %s §'`, "v1.2", "v1.2", reread},
		{`env A=1 /bin/bash --norc -eo pipefail -c -- "printf %s §"`, "a", "a", reread},
		{"bash <<EOF\nprintf %s §\nEOF", "a", "a", reread},
		{"sh -s a <<'EOF'\nprintf %s $1§\nEOF", "b", "ab", reread},
		{`bash - <<< "printf %s §"`, "a", "a", reread},
		{`declare -a a=§; p "$a"`, "b c", "[b c]", "array's items"},
		{`a=(); declare a=§; p "$a"`, "b c", "[b c]", "array's items"},
	} {
		if got, err := inShell(t, "bash", tt.command, tt.value); err != nil || got != tt.prints {
			t.Errorf("%s: got %q, %v; want %q", tt.command, got, err, tt.prints)
		}
		if _, err := inShell(t, "bash", tt.command, "a[$(touch ran)]"); err == nil || !strings.Contains(err.Error(), tt.refusal) {
			t.Errorf("%s: got %v, want a refusal about a %s", tt.command, err, tt.refusal)
		}
	}
}

func TestRefusals(t *testing.T) {
	const notData = "a value is data, so it cannot be"
	for _, tt := range []struct{ command, value, want string }{
		{"cat <<§\na\n§", "EOF", notData},
		{"cat <<'§'\na\n§", "EOF", notData},
		{"true\n§() { :; }", "f", "line 2 of this command: " + notData},
		{"function § { :; }", "f", notData},
		{"coproc § { :; }", "f", notData},
		{"for § in a; do :; done", "x", notData},
		{"echo ${§}", "x", notData},
		{"MY_§=a", "x", "put `export` before it"},
		{"echo {1..§}", "3", "write $(seq 1 N)"},
		{"echo {§..9}", "3", "write $(seq 1 N)"},
		{"[[ a == @($((§))) ]]", "3", "set a variable to it first"},
		{`echo "${u:-'$((§))'}"`, "x", "this command"},
		{"echo `if` §", "x", "torq must parse a command"},
		{"echo `if §`", "x", "torq must parse a command"},
		{"x=`cat <<'EOF'\na`§", "x", "set a variable to it first"},
		{"bash -c §", "-a; touch ran", "as script"},
		{"printf § a", "-va[$(touch ran)]", "variable's name"},
		{"echo\necho $((§))", "1+1", `line 2 of this command: the shell would evaluate the value "1+1" as arithmetic, so it must be a whole number`},
		{"echo $((§))", "", "whole number"},
		{"echo ${a[§]}", "torq_value_2", "whole number"},
		{"declare -A a; f() { local a; echo ${a[§]}; }", "x", "whole number"},
		{"echo\necho '§", "x", "line 2 of this command: reached EOF without closing quote"},
		{"echo §", "a\x00", "NUL"},
		{"echo \x00", "", "NUL"},
		{"echo \ufdd0 §", "", "U+FDD0"},
		{"echo §" + strings.Repeat(" ", 512<<10), "", "512 KiB"},
		{"echo §" + strings.Repeat("|a", 200_000), "", "nesting is deeper"},
		{"echo §" + strings.Repeat("&&a", 150_000), "", "nesting is deeper"},
		{"echo $((§" + strings.Repeat("+1", 200_000) + "))", "1", "nesting is deeper"},
	} {
		_, _, err := script.Bind(parts(tt.command, script.Part{Text: tt.value, Data: true}))
		if err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%.60q: got %v, want %q", tt.command, err, tt.want)
		}
	}
}

func TestNoErrorQuotesASecret(t *testing.T) {
	for _, all := range [][]script.Part{
		parts("echo $((§))", script.Part{Text: "hunter2", Data: true, Sensitive: true}),
		{{Text: "cat <<"}, {Text: "hunter2", Sensitive: true}, {Text: " "}, {Text: "a", Data: true}, {Text: "\n$(("}},
	} {
		if _, _, err := script.Bind(all); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	}
}

func TestValuesAreNumberedOnceEach(t *testing.T) {
	a, b, raw := script.Part{Text: "a", Data: true}, script.Part{Text: "b", Data: true}, script.Part{Text: " -k secret ", Sensitive: true}
	text, values, err := script.Bind([]script.Part{{Text: "x "}, a, raw, b, {Text: " "}, a})
	if want := `x "${torq_value_1}" -k secret "${torq_value_3}" "${torq_value_1}"`; err != nil || text != want {
		t.Errorf("got %q, %v", text, err)
	}
	if diff := cmp.Diff([]script.Part{a, raw, b}, values); diff != "" {
		t.Error(diff)
	}
}

func TestTextWithNoValuesIsNotParsed(t *testing.T) {
	if text, _, err := script.Bind([]script.Part{{Text: "if ( '"}}); err != nil || text != "if ( '" {
		t.Errorf("got %q, %v", text, err)
	}
}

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
