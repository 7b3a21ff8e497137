package generate

import (
	"os"
	"path/filepath"

	"github.com/torq-env/torq/cmd/torq/internal/worktree"
	"github.com/torq-env/torq/grain/source"
	"github.com/torq-env/torq/grain/tfconfig"
	"github.com/torq-env/torq/grain/tgconfig"
)

// findRoot returns the repository that dir is in. Where neither blueprints/ nor git marks one, it
// is the current folder if dir is below that, widened to hold what the module or unit needs.
func findRoot(dir, current string) (string, error) {
	m, _, err := read(tfconfig.Disk{Dir: dir}, ".")
	if err != nil {
		return "", err
	}
	root, err := source.Root(filepath.Join(dir, firstFile(dir)))
	if err != nil || root != dir || exists(filepath.Join(dir, ".git")) || exists(filepath.Join(dir, "blueprints")) {
		return root, err
	}
	if tgconfig.Within(dir, current) && current != filepath.Dir(current) {
		root = current
	}
	for _, name := range append(m.Needs, m.Dir) {
		for path := filepath.Join(dir, name); exists(path) && root != "/" && !tgconfig.Within(path, root); {
			root = filepath.Dir(root)
		}
	}
	return root, nil
}

// firstFile stands in for a blueprint in dir, which is known not to be empty.
func firstFile(dir string) string {
	for _, name := range worktree.Visible(dir) {
		if exists(filepath.Join(dir, name)) {
			return name
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
