package main

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is the module's, as the Go tool stamped it, or "dev" where that knew of none.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}

func (a *app) versionCommand() *cobra.Command {
	return command("version", "Print torq's version", `
  torq version`,
		func(context.Context, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			report := map[string]string{"version": version(), "go": runtime.Version(), "platform": platform}
			return show(a, report, func(w io.Writer) { fmt.Fprintf(w, "torq %s (%s, %s)\n", version(), runtime.Version(), platform) })
		})
}
