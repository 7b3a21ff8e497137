package sandbox

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// access is what a process may do at a path, at most.
type access int

const (
	hidden access = iota
	readOnly
	writable
)

// rule holds for a real path and all below it, down to the next rule.
type rule struct {
	Path   string
	Access access
}

// layout is a policy, resolved against the file system at one moment.
type layout struct {
	// Rules are in order, a folder before what it holds.
	Rules []rule
	// Links are the symbolic links on the way to protected paths, which must not change either.
	Links []string
}

func (s *Sandbox) layout(own []string) layout {
	var l layout
	policy, machine, mounts := s.config.Policy(), machinePolicy(), readMounts()
	for _, path := range l.resolve(slices.Concat(policy.Hidden, machine.Hidden, []string{s.config.Dir, fallbackDir()})) {
		l.set(hidden, mounts.aliases(path)...)
	}
	l.exemptHome(s.config.Home)
	for _, path := range l.resolve(slices.Concat(policy.ReadOnly, machine.ReadOnly)) {
		l.restrict(mounts.aliases(path))
	}
	for _, path := range l.resolve(append(slices.Clone(policy.Shown), s.config.Executable)) {
		l.restrict(mounts.aliases(path))
		l.set(readOnly, path)
	}
	l.set(writable, l.resolve(own)...)
	slices.SortFunc(l.Rules, func(a, b rule) int { return cmp.Compare(a.Path, b.Path) })
	return l
}

func (l *layout) set(a access, paths ...string) {
	for _, path := range paths {
		l.Rules = append(slices.DeleteFunc(l.Rules, func(r rule) bool { return r.Path == path }), rule{path, a})
	}
}

// restrict makes paths read-only, and shows none that is hidden.
func (l *layout) restrict(paths []string) {
	for _, path := range paths {
		if l.at(path) == writable {
			l.set(readOnly, path)
		}
	}
}

func (l layout) at(path string) access {
	nearest := rule{Access: writable}
	for _, r := range l.Rules {
		if within(path, r.Path) && len(r.Path) > len(nearest.Path) {
			nearest = r
		}
	}
	return nearest.Access
}

// within is true of dir itself, too.
func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// exemptHome keeps the user's files writable if the home folder is hidden, as it is for a service whose home is torq's
// own folder.
func (l *layout) exemptHome(home string) {
	home, err := filepath.EvalSymlinks(home)
	if err != nil || !filepath.IsAbs(home) || l.at(home) != hidden {
		return
	} else if !slices.Contains(l.Rules, rule{home, hidden}) {
		l.set(writable, home)
		return
	}
	entries, _ := os.ReadDir(home)
	for _, entry := range entries {
		path := filepath.Join(home, entry.Name())
		// A run may have made a link, to lead to a hidden file.
		if isUserFile(entry.Name()) && entry.Type() != fs.ModeSymlink && !slices.Contains(l.Rules, rule{path, hidden}) {
			l.set(writable, path)
		}
	}
}

// tempSuffix matches the name that one of torq's files has while it is written.
var tempSuffix = regexp.MustCompile(`\d{6}$`)

// isUserFile tells the user's files from torq's, in a folder that has both.
func isUserFile(name string) bool {
	return strings.HasPrefix(name, ".") && !tempSuffix.MatchString(name)
}

// resolve returns the real paths of those that exist, and notes the links on the way.
func (l *layout) resolve(paths []string) (real []string) {
	for _, path := range paths {
		if resolved, err := filepath.EvalSymlinks(path); err == nil && filepath.IsAbs(path) {
			real = append(real, resolved)
			l.noteLinks(path)
		}
	}
	return real
}

func (l *layout) noteLinks(path string) {
	for path = filepath.Clean(path); path != "/"; path = filepath.Dir(path) {
		target, err := os.Readlink(path)
		if err != nil {
			continue
		}
		dir, _ := filepath.EvalSymlinks(filepath.Dir(path))
		if link := filepath.Join(dir, filepath.Base(path)); !slices.Contains(l.Links, link) {
			l.Links = append(l.Links, link)
			if !filepath.IsAbs(target) {
				target = filepath.Join(dir, target)
			}
			l.noteLinks(target)
		}
	}
}

// protected lists the paths that a process must not move, or take away.
func (l layout) protected() []string {
	paths := slices.Clone(l.Links)
	for _, r := range l.Rules {
		if r.Access != writable {
			paths = append(paths, r.Path)
		}
	}
	return paths
}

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
