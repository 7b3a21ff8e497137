package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// machinePolicy blocks the ways around the file system, such as block devices, that are open to root without any
// capability, or to the group disk.
func machinePolicy() (p Policy) {
	devices, _ := os.ReadDir("/dev")
	for _, device := range devices {
		if path := filepath.Join("/dev", device.Name()); device.Type() == fs.ModeDevice && unix.Access(path, unix.R_OK) == nil {
			p.Hidden = append(p.Hidden, path)
		}
	}
	if os.Geteuid() == 0 {
		// Some settings there name a program for the kernel to run.
		p.ReadOnly = []string{"/proc/sys", "/proc/sysrq-trigger", "/sys"}
	}
	return p
}

// mount says that the folder root of a device is seen at point.
type mount struct{ device, root, point string }

type mountTable []mount

var unescapeMount = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

func readMounts() (table mountTable) {
	text, _ := os.ReadFile("/proc/self/mountinfo")
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) > 4 {
			table = append(table, mount{fields[2], unescapeMount.Replace(fields[3]), unescapeMount.Replace(fields[4])})
		}
	}
	return table
}

// aliases returns a real path, and the others at which a second mount shows the same file.
func (t mountTable) aliases(path string) []string {
	var own mount
	for _, m := range t {
		if within(path, m.point) && len(m.point) >= len(own.point) {
			own = m
		}
	}
	paths, onDevice := []string{path}, filepath.Join(own.root, strings.TrimPrefix(path, own.point))
	for _, m := range t {
		alias := filepath.Join(m.point, strings.TrimPrefix(onDevice, m.root))
		if m.device == own.device && within(onDevice, m.root) && !slices.Contains(paths, alias) && sameFile(path, alias) {
			paths = append(paths, alias)
		}
	}
	return paths
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
