package manual

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
)

// awkward has help that Markdown and roff would each take for their own.
func awkward() *cobra.Command {
	run := func(*cobra.Command, []string) {}
	add := &cobra.Command{
		Use: "add NAME", Short: "Add one", Aliases: []string{"new"}, Run: run,
		Long:    "Reads *.yaml and <DIR>, as `ls *` does.\n.env is read too:\n  a   first\n  b   second",
		Example: "  tool add 'x' \\\n    --mode a",
	}
	add.Flags().StringP("mode", "m", "a", "the `MODE`: a|b")
	add.Flags().Bool("secret", false, "")
	add.Flags().Lookup("secret").Hidden = true
	root := &cobra.Command{Use: "tool", Short: "Do things", Version: "v1.2.3"}
	root.PersistentFlags().Bool("quiet", false, "say less")
	root.AddCommand(add, &cobra.Command{Use: "secret", Hidden: true, Run: run})
	return root
}

func TestMarkdown(t *testing.T) {
	want := preface + strings.ReplaceAll(`
## tool

Do things.

| Flag | Meaning |
|---|---|
| ´--quiet´ | say less |

| Command | Does |
|---|---|
| [´add´](#tool-add) | Add one |

## tool add

´tool add NAME´

Reads \*.yaml and \<DIR>, as ´ls *´ does.
.env is read too:

´´´
  a   first
  b   second
´´´

Also called ´new´.

´´´sh
tool add 'x' \
  --mode a
´´´

| Flag | Meaning |
|---|---|
| ´-m, --mode MODE´ | the MODE: a\|b (default a) |
`, "´", "`")
	if diff := cmp.Diff(want, Markdown(awkward())); diff != "" {
		t.Error(diff)
	}
}

func TestHeavy_ManPagesShowHelpAsItIsWritten(t *testing.T) {
	dir := t.TempDir()
	if err := WriteManPages(awkward(), dir); err != nil {
		t.Fatal(err)
	}
	pages, _ := filepath.Glob(filepath.Join(dir, "*"))
	shown, err := exec.Command("groff", append([]string{"-man", "-ww", "-Tutf8", "-P-cbou", "-rLL=200n"}, pages...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("groff: %v\n%s", err, shown)
	}
	for _, want := range []string{
		"tool v1.2.3", "tool-add(1)", "tool add NAME [flags]", "Reads *.yaml and <DIR>, as `ls *` does.", ".env is read too:",
		"  a   first\n", "-m, --mode MODE", "the MODE: a|b (default a)", "GLOBAL OPTIONS", "tool add 'x' \\\n",
	} {
		if !strings.Contains(string(shown), want) {
			t.Errorf("no %q in:\n%s", want, shown)
		}
	}
	for _, unwanted := range []string{"secret", "warning"} {
		if strings.Contains(string(shown), unwanted) {
			t.Errorf("%q in:\n%s", unwanted, shown)
		}
	}
}
