package terragrunt

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/torq-env/torq/grain/runner/internal/process"
)

const (
	downloadCommand = "init-from-module"
	// emptySuffix names the folder beside the run's tree that is downloaded for the sake of the hooks.
	emptySuffix = "-empty"
)

// MayHookDownload is false only of a unit that surely has no hook for the download of its source.
func (u *Unit) MayHookDownload() (mentioned bool) {
	err := eachMention(u.Root, []string{downloadCommand}, func(string, []byte) error {
		mentioned = true
		return nil
	})
	return mentioned || err != nil
}

// RunDownloadHooks runs those hooks of a prepared unit, and no others. Terragrunt downloads an empty folder into the unit's cache,
// and gives up after the hooks, since that lacks the module.
func (u *Unit) RunDownloadHooks(ctx context.Context) (err error) {
	if err := os.MkdirAll(u.Root+emptySuffix, 0o700); err != nil {
		return err
	}
	// torq's own hook is the last, and now only prints its name.
	source, environ := u.Root+emptySuffix+"//module", u.Environ().With(process.Environ{StandInVariable: "echo"})
	if exists(u.Dir, configFile+".json") {
		// These are second best, since they also move the sources of the unit's dependencies.
		environ["TG_SOURCE"], environ["TERRAGRUNT_SOURCE"] = source, source
	} else {
		file := filepath.Join(u.Dir, configFile)
		text, readErr := os.ReadFile(file)
		if readErr != nil {
			return readErr
		}
		defer func() { err = errors.Join(err, overwrite(file, text)) }()
		if err := replaceSource(file, source); err != nil {
			return err
		}
	}
	hooks := &Unit{
		Root: u.Root, Dir: u.Dir, Binary: u.Binary, StandIn: u.StandIn, Destroys: u.Destroys,
		Environ: func() process.Environ { return environ }, Stderr: io.Discard,
	}
	var printed strings.Builder
	if err := hooks.command(ctx, &printed, "init", "-input=false"); !strings.Contains(printed.String(), CallFetched) {
		return err
	}
	return nil
}

// replaceSource edits a file that has torq's hooks, and so a terraform block.
func replaceSource(file, source string) error {
	attribute := "source = " + string(hclwrite.TokensForValue(cty.StringVal(source)).Bytes())
	return spliceFiles(file, []string{CallFetched}, func(_ []byte, body *hclsyntax.Body) (splices []splice) {
		for _, block := range blocksOf(body, "terraform") {
			if own := block.Body.Attributes["source"]; own != nil {
				splices = append(splices, splice{own.SrcRange, attribute})
			} else {
				splices = append(splices, splice{block.OpenBraceRange, "{\n" + attribute})
			}
		}
		return splices
	})
}
