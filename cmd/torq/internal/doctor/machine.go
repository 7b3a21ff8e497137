package doctor

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/torq-env/torq/grain/sandbox"
	"github.com/torq-env/torq/grain/tool"
)

// A large provider alone unpacks to most of a gibibyte.
const (
	lowDiskSpace      = 2 << 30
	criticalDiskSpace = 200 << 20
)

// CheckTools looks at the tools, their sources and their cache. It asks nothing of the network.
func CheckTools(dir, sources string) []Finding {
	cache, err := tool.Open(dir, sources)
	if err != nil {
		return []Finding{Sources.Found("%v", err).As(Problem, "Correct TORQ_TOOL_SOURCES or TORQ_TOOLS_DIR.")}
	}
	origin, installs := checkSources(sources)
	installed, err := cache.Installed(nil)
	if err != nil {
		return []Finding{origin, Tools.Found("%v", err).As(Problem, "Set TORQ_TOOLS_DIR to a folder of your own.")}
	}
	findings := []Finding{origin}
	for _, name := range tool.Names() {
		var versions []string
		for _, t := range installed {
			if t.Name == name {
				versions = append(versions, t.Version)
			}
		}
		switch {
		case len(versions) > 0:
			findings = append(findings, Tools.Found("%s %s", name, strings.Join(slices.Compact(versions), ", ")))
		case name.IsOptional():
		case installs:
			findings = append(findings, Tools.Found("%s is installed when a grain first needs it", name))
		default:
			findings = append(findings, Tools.Found("%s is missing, and no source can install it", name).
				As(Warning, "Put it on PATH, or add vendor to TORQ_TOOL_SOURCES."))
		}
	}
	if _, err := exec.LookPath("git"); err != nil {
		findings = append(findings, Tools.Found("git is not on PATH, so no module can come from a git address").As(Warning, "Install git."))
	}
	// A read-only cache is a valid way to pin versions.
	return append(findings, CheckFolder(cache.Dir(), "TORQ_TOOLS_DIR", installs))
}

func checkSources(list string) (_ Finding, installs bool) {
	sources := strings.Split(cmp.Or(strings.Join(strings.Fields(list), ""), "path,conda,vendor"), ",")
	found := Sources.Found("%s", strings.Join(sources, ", "))
	conda, vendor := slices.Contains(sources, "conda"), slices.Contains(sources, "vendor")
	if _, err := exec.LookPath("micromamba"); err == nil || !conda {
		return found, conda || vendor
	}
	found.Detail += "; conda is passed over, since micromamba is not on PATH"
	if !vendor {
		found = found.As(Warning, "Install micromamba, or add vendor to TORQ_TOOL_SOURCES.")
	}
	return found, vendor
}

// CheckFolder checks the free space in the folder that a variable names, or in its nearest parent that exists.
func CheckFolder(dir, variable string, written bool) Finding {
	existing := dir
	info, err := os.Stat(existing)
	for err != nil && existing != filepath.Dir(existing) {
		existing = filepath.Dir(existing)
		info, err = os.Stat(existing)
	}
	var disk unix.Statfs_t
	if err == nil && !info.IsDir() {
		err = unix.ENOTDIR
	} else if err == nil && written {
		err = unix.Access(existing, unix.W_OK)
	}
	if err = cmp.Or(err, unix.Statfs(existing, &disk)); err != nil {
		return Disk.Found("%s cannot be used: %s: %v", dir, existing, err).As(Problem, "Set "+variable+" to a folder that you can write to.")
	}
	return checkFreeSpace(dir, variable, float64(disk.Bavail)*float64(disk.Bsize))
}

func checkFreeSpace(dir, variable string, free float64) Finding {
	found := Disk.Found("%.1f GiB free for %s", free/(1<<30), dir)
	advice := "Free some space, or move the folder and set " + variable + ". `torq tool remove` drops a tool that you no longer use."
	switch {
	case free < criticalDiskSpace:
		return found.As(Problem, advice)
	case free < lowDiskSpace:
		return found.As(Warning, advice)
	}
	return found
}

// CheckSandbox tries whether this machine's kernel can confine runs. executable is torq's own.
func CheckSandbox(executable string) Finding {
	dir, err := os.MkdirTemp("/tmp", "torq-")
	if err != nil {
		return Sandbox.Found("cannot try the sandbox: %v", err).As(Warning, "Make room in /tmp.")
	}
	defer os.RemoveAll(dir)
	box, err := sandbox.New(sandbox.Config{Executable: executable, Dir: dir, Policy: func() sandbox.Policy { return sandbox.Policy{} }})
	if err != nil {
		return Sandbox.Found("a server or an agent here cannot confine its runs: %v", err).
			As(Warning, "The private local server needs none. For a team, use Linux 6.2 or later with Landlock, or allow user namespaces.")
	}
	found := Sandbox.Found("a server or an agent here confines its runs, with %s", box.Means())
	if !box.Means().StopsSignals() {
		found.Detail += "; a run can still signal this user's other processes"
		found = found.As(Warning, "Use Linux 6.12 or later, with Landlock.")
	}
	return found
}
