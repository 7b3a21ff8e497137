package terragrunt

import (
	"bytes"
	"context"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/torq-env/torq/grain/internal/process"
	"github.com/torq-env/torq/grain/tfconfig"
	"github.com/torq-env/torq/grain/tgconfig"
)

// torq's edits make Terragrunt call the stand-in with these commands, to tell the run what it fetches.
const (
	// CallFetching and CallFetched come just before and after the download of a unit's source.
	CallFetching = "torq-fetching"
	CallFetched  = "torq-fetched"
	// CallStackSource takes the source of a stack's unit, and prints the source to use instead.
	CallStackSource = "torq-stack-source"
)

// StandInVariable holds the stand-in's path. No file has that path, so that the files are the same in every run.
const StandInVariable = "TORQ_STAND_IN"

const (
	callStandIn = `get_env("` + StandInVariable + `", "true")`
	fetchHook   = `  %s "%s" {
    commands = ["init-from-module"]
    execute  = [` + callStandIn + `, "%[2]s"]
  }
`
	fetchHookJSON = `%q: {%q: {"commands": ["init-from-module"], "execute": [%q, %[2]q]}}`
)

// Cache returns the folder in which Terragrunt keeps the source of the unit in dir.
func Cache(dir string) string {
	sum := sha1.Sum([]byte(dir))
	return filepath.Join(dir, cacheDir, base64.RawURLEncoding.EncodeToString(sum[:]))
}

// UnitOf returns the folder of the unit that a working folder belongs to.
func UnitOf(workingDir string) string {
	dir, _, _ := strings.Cut(workingDir, string(filepath.Separator)+cacheDir+string(filepath.Separator))
	return dir
}

// addFetchHooks has the unit make CallFetching and CallFetched. Only hooks see its source exactly as it arrived.
func (u *Unit) addFetchHooks() error {
	file := tgconfig.ConfigFile(disk, u.Dir)
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	body, broken := tfconfig.Parse(file, text)
	switch native, isNative := body.(*hclsyntax.Body); {
	case broken != nil: // Terragrunt explains it
	case isNative:
		text = withFetchHooks(text, native)
	default:
		text = withFetchHooksJSON(text, body)
	}
	return overwrite(file, text)
}

// withFetchHooks moves the terraform block to the end, so that its new lines change no other line's number.
func withFetchHooks(text []byte, body *hclsyntax.Body) []byte {
	var own []byte
	if blocks := tfconfig.NativeBlocks(body, "terraform"); len(blocks) > 0 {
		own = bytes.Clone(bytes.TrimSpace(text[blocks[0].OpenBraceRange.End.Byte:blocks[0].CloseBraceRange.Start.Byte]))
		whole := blocks[0].Range().SliceBytes(text)
		copy(whole, blank(whole))
	}
	return fmt.Appendf(text, "\nterraform {\n  %s\n%s%s}\n", own,
		fmt.Sprintf(fetchHook, "before_hook", CallFetching), fmt.Sprintf(fetchHook, "after_hook", CallFetched))
}

// withFetchHooksJSON relies on HCL's JSON syntax, in which a repeated member adds more blocks.
func withFetchHooksJSON(text []byte, body hcl.Body) []byte {
	program := "${" + callStandIn + "}"
	members := fmt.Sprintf(fetchHookJSON, "before_hook", CallFetching, program) + ", " + fmt.Sprintf(fetchHookJSON, "after_hook", CallFetched, program)
	end := bytes.LastIndexByte(text, '}')
	if blocks := tfconfig.Blocks(body, "terraform"); len(blocks) > 0 {
		end = blocks[0].Body.MissingItemRange().Start.Byte
	} else {
		members = `"terraform": {` + members + "}"
	}
	if end < 0 {
		return text
	} else if !bytes.HasSuffix(bytes.TrimSpace(text[:end]), []byte("{")) {
		members = ", " + members
	}
	return slices.Concat(text[:end], []byte(members), text[end:])
}

var downloadCommand = regexp.MustCompile("init-from-module")

// emptySuffix names an empty folder beside the run's tree, which is downloaded only to trigger the hooks.
const emptySuffix = "-empty"

// MayHookDownload is false only if the unit surely has no init-from-module hook.
func (u *Unit) MayHookDownload() bool { return mayMatch(u.Root, downloadCommand) }

// RunDownloadHooks runs a prepared unit's init-from-module hooks, and no others. It has Terragrunt download an empty
// folder, so Terragrunt runs the hooks and then fails for lack of a module.
func (u *Unit) RunDownloadHooks(ctx context.Context) (err error) {
	if err := os.MkdirAll(u.Root+emptySuffix, 0o700); err != nil {
		return err
	}
	// torq's own hook is the last, and now only prints its name.
	source, environ := u.Root+emptySuffix+"//module", process.Environ{StandInVariable: "echo"}
	if file := tgconfig.ConfigFile(disk, u.Dir); filepath.Ext(file) == ".json" {
		// These are a fallback, since they also replace the sources of the unit's dependencies.
		environ["TG_SOURCE"], environ["TERRAGRUNT_SOURCE"] = source, source
	} else {
		text, readErr := os.ReadFile(file)
		if readErr != nil {
			return readErr
		}
		defer func() { err = errors.Join(err, overwrite(file, text)) }()
		if err := replaceSource(file, source); err != nil {
			return err
		}
	}
	hooks := u.at(u.Root, u.Dir, environ)
	hooks.Destroys, hooks.Stderr = u.Destroys, io.Discard
	var printed strings.Builder
	if err := hooks.command(ctx, &printed, "init", "-input=false"); !strings.Contains(printed.String(), CallFetched) {
		return err
	}
	return nil
}

// replaceSource edits a file that has torq's hooks, and so a terraform block.
func replaceSource(file, source string) error {
	return editBlocks(file, CallFetched, "terraform", func(e *edit, block *hclsyntax.Block) {
		if own := block.Body.Attributes["source"]; own != nil {
			e.replace(own.SrcRange, "source = "+tfconfig.Quote(source))
		} else {
			e.replace(block.OpenBraceRange, "{\nsource = "+tfconfig.Quote(source))
		}
	})
}
