package powershell

import (
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/torq-env/torq/blueprint/internal/script"
	"github.com/torq-env/torq/grain/hosttest"
)

const awkward = "a  b'; exit 3; ’\"“ $(exit 4) $HOME `n #> é\n'@\n\"@\n*"

// parts puts a value in place of each §.
func parts(command, value string) (parts []script.Part) {
	for i, text := range strings.Split(command, "§") {
		if i > 0 {
			parts = append(parts, script.Part{Text: value, Data: true})
		}
		parts = append(parts, script.Part{Text: text})
	}
	return parts
}

func TestValuesArriveAsTyped(t *testing.T) {
	// Each command gives Show one argument.
	cases := [][2]string{
		{`Show §`, `§`},
		{`Show §.txt`, `§.txt`},
		{`Show C:\dir\§\§`, `C:\dir\§\§`},
		{`Show -D§`, `-D§`},
		{`Show --name=§`, `--name=§`},
		{`Show a"b §"-'c §'§`, `ab §-c §§`},
		{`$d = 'x'; Show $d/§`, `x/§`},
		{`function Named($Text) { Show $Text }; Named -Text:§.x`, `§.x`},
		{`Show "<§> $§ $(1 + 1)"`, `<§> $§ 2`},
		{"Show \"`§ `\"§\"\"\"", `§ "§"`},
		{"Show 'it''s $x \"§\" “`'", "it's $x \"§\" “`"},
		{`Show ‘a §’`, `a §`},
		{`Show „a '§'”`, `a '§'`},
		{`Show "$('(§' + "§)")"`, `(§§)`},
		{"Show @'\n$x '§\"\n'@", `$x '§"`},
		{"Show @\"\n\"§' $(2)\n\"@", `"§' 2`},
		{"# it's §\n<# \" § #> Show § # §", `§`},
		{`Show a#'§'`, `a#§`},
		{`$x=§; Show $x`, `§`},
		{`$h = @{a=§; b = '§'}; Show ($h.a + $h['b'])`, `§§`},
		{`if (§ -ne 'x') { Show §/y } else { Show no }`, `§/y`},
		{`foreach ($x in @(§)) { Show $x }`, `§`},
		{"'x' |\n ForEach-Object { Show `\n §.$_ }", `§.x`},
		{`Show ([string]::Concat(§,'§'))`, `§§`},
	}
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	program := "function Show { [Convert]::ToBase64String([Text.Encoding]::UTF8.GetBytes($args -join '|')) }\n" +
		fmt.Sprintf("$torq_value_1 = [Text.Encoding]::UTF8.GetString([Convert]::FromBase64String('%s'))\n", encode(awkward))
	for _, c := range cases {
		text, values, err := Bind(parts(c[0], awkward))
		if err != nil || len(values) != 1 || strings.Contains(text, "exit") {
			t.Fatalf("%s: bound as %q with %d values: %v", c[0], text, len(values), err)
		}
		program += text + "\n"
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "cases.ps1"), []byte(program), 0o600); err != nil {
		t.Fatal(err)
	}
	pwsh := exec.Command(hosttest.PowerShell(t), "-NoProfile", "-NonInteractive", "-File", "cases.ps1")
	pwsh.Dir, pwsh.Env = dir, hosttest.PowerShellEnviron(dir)
	output, err := pwsh.CombinedOutput()
	lines := strings.Fields(string(output))
	if err != nil || len(lines) != len(cases) {
		t.Fatalf("%v\n%s\nfrom\n%s", err, output, program)
	}
	for i, c := range cases {
		if got, _ := base64.StdEncoding.DecodeString(lines[i]); string(got) != strings.ReplaceAll(c[1], "§", awkward) {
			t.Errorf("%s gave %q, want %q", c[0], strings.ReplaceAll(string(got), awkward, "§"), c[1])
		}
	}
}

func TestRefusals(t *testing.T) {
	for command, want := range map[string]string{
		`$§ = 1`:                        "part of a word or a name",
		`$x.§`:                          "part of a word or a name",
		`§\setup.exe /S`:                "part of a word or a name",
		`echo "${§}"`:                   "name of a variable",
		`echo "$env:§"`:                 "name of a variable",
		`icacls --% §`:                  "--%",
		`if (§) { 1 }`:                  `"false" is true`,
		`echo a"b"'§'`:                  "cannot tell",
		`echo §"x"`:                     "cannot tell",
		"1\necho '§":                    "line 2 of this command: a quote",
		`Invoke-Expression "echo §"`:    "read their text as script",
		`"echo §" | iex`:                "read their text as script",
		`cmd.exe /c echo §`:             "read their text as script",
		`& 'cmd.exe' /c §`:              "read their text as script",
		`& $env:ComSpec /c §`:           "read their text as script",
		`C:\app\setup.cmd §`:            "read their text as script",
		`& "C:\My App\setup.bat" §`:     "read their text as script",
		`[ScriptBlock]::Create('§')`:    "read their text as script",
		strings.Repeat("(", 1000) + "§": "too deep",
	} {
		if _, _, err := Bind(parts(command, awkward)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", command, err, want)
		}
	}
}

func TestPlainValues(t *testing.T) {
	for command, want := range map[string]string{
		`$n = § + 1`:     `$n = 5 + 1`,
		`1..§`:           `1..5`,
		`iex "echo §"`:   `iex "echo ${torq_value_1}"`,
		`C:\§\run.exe x`: `& "C:\${torq_value_1}\run.exe" x`,
	} {
		if got, _, err := Bind(parts(command, "5")); got != want {
			t.Errorf("%s: got %q, %v; want %q", command, got, err, want)
		}
	}
}

func TestComplete(t *testing.T) {
	for command, want := range map[string]bool{
		`echo '{' § # (`: true, "if ($x) {\n}": true, "a |\nb": true, "a `\nb": true, "echo a=": true,
		`if ($x) {`: false, `a |`: false, "a `": false, `$x =`: false, `a &&`: false, "@'\nx": false, `<# x`: false, `"$(`: false,
	} {
		if got := Complete(parts(command, awkward)); got != want {
			t.Errorf("%q: got %v", command, got)
		}
	}
}

func FuzzBind(f *testing.F) {
	for _, seed := range []string{`a § "§ $(b '§')" # §`, "@'\n§\n'@ <# § #> ${§} `§", `-a:§ 2>§ @{a=§}[§]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, command string) {
		Complete(parts(command, awkward))
		text, _, err := Bind(parts(command, awkward))
		if err == nil && (strings.ContainsRune(text, mark) || strings.Contains(text, awkward) && !strings.Contains(command, awkward)) {
			t.Errorf("%q was bound as %q", command, text)
		}
	})
}
