package tool

import (
	"os"
	"path/filepath"
	"strings"
)

// smallestEngine is well below the size of any release, and well above that of a script or a proxy.
const smallestEngine = 40 << 20

// IsWrapper is true of a Terraform or an OpenTofu on the PATH that is not the program itself: a script, a proxy, or a link to a
// version manager. Go's build information cannot tell, since some packagers leave it unreadable.
func (t Tool) IsWrapper() bool {
	if t.Source != fromPath {
		return false
	}
	file, _ := filepath.EvalSymlinks(t.Path)
	info, err := os.Stat(file)
	return err != nil || info.Size() < smallestEngine || !strings.HasPrefix(filepath.Base(file), filepath.Base(t.Path))
}
