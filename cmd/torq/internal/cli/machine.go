package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/torq-env/torq/cmd/torq/internal/home"
	"github.com/torq-env/torq/grain/tool"
)

// Version is the module's, as the Go tool stamped it, or "dev" where that knew of none.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}

func OwnBinary() (home.Binary, error) {
	path, err := os.Executable()
	if err != nil {
		return home.Binary{}, fmt.Errorf("find torq's own binary: %w", err)
	}
	return home.Binary{Path: path, Version: Version()}, nil
}

// FindMachine returns what a server or an agent needs of this machine.
func FindMachine() (home.Home, home.Binary, *tool.Cache, error) {
	h, homeErr := home.Find()
	binary, binaryErr := OwnBinary()
	tools, toolsErr := OpenTools()
	return h, binary, tools, errors.Join(homeErr, binaryErr, toolsErr)
}

// OpenTools opens the cache of tools that the environment variables name.
func OpenTools() (*tool.Cache, error) {
	cache, err := tool.Open(os.Getenv("TORQ_TOOLS_DIR"), os.Getenv("TORQ_TOOL_SOURCES"))
	return cache, Usage(err)
}

// OwnFolders are left out of every snapshot: they hold torq's key, its token and large binaries.
func OwnFolders() []string {
	var folders []string
	if h, err := home.Find(); err == nil {
		folders = append(folders, string(h))
	}
	if cache, err := OpenTools(); err == nil {
		folders = append(folders, cache.Dir())
	}
	return folders
}

// FindDatabase finds the database as a server would, whatever TORQ_URL or the profile say.
func FindDatabase() (h home.Home, address string, err error) {
	if h, err = home.Find(); err == nil {
		address, err = h.DatabaseAddress()
	}
	return h, address, err
}
