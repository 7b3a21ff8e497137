package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

func init() { builds["note"] = sync.OnceValue(buildWithNote) }

func noteDir() string { return filepath.Join(binDir, "note") }

// TestHeavy_NewKind shows that a kind is one folder and one line. Its scripts run a torq that has gained only those.
func TestHeavy_NewKind(t *testing.T) {
	t.Parallel()
	must(t, build("note"))
	runScripts(t, "testdata/new_kind", "PATH="+noteDir()+":/usr/bin:/bin")
}

// buildWithNote leaves the checkout as it is: the compiler takes both changes from an overlay.
func buildWithNote() error {
	kinds, err := filepath.Abs(filepath.Join(checkoutRoot, "grain", "kinds"))
	if err != nil {
		return err
	}
	list, err := os.ReadFile(filepath.Join(kinds, "kinds.go"))
	if err != nil {
		return err
	}
	list = bytes.Replace(list, []byte("[]kind.Kind{\n"), []byte("[]kind.Kind{\nnote.Kind,\n"), 1)
	list = bytes.Replace(list, []byte("import (\n"), []byte("import (\n\"github.com/torq-env/torq/grain/kinds/note\"\n"), 1)

	listFile, overlayFile := filepath.Join(noteDir(), "kinds.go"), filepath.Join(noteDir(), "overlay.json")
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": {
		filepath.Join(kinds, "kinds.go"):        listFile,
		filepath.Join(kinds, "note", "note.go"): "testdata/new_kind/note/note.go",
	}})
	if err := errors.Join(err, os.Mkdir(noteDir(), 0o755), os.WriteFile(listFile, list, 0o644), os.WriteFile(overlayFile, overlay, 0o644)); err != nil {
		return err
	}
	if output, err := exec.Command("go", "build", "-overlay", overlayFile, "-o", filepath.Join(noteDir(), "torq"), "..").CombinedOutput(); err != nil {
		return fmt.Errorf("build torq with the kind note: %w\n%s", err, output)
	}
	return nil
}
