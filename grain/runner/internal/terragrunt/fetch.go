package terragrunt

import (
	"bytes"
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
)

// Terragrunt tells the run of what it fetches through these calls of the stand-in, which torq's edits have it make.
const (
	// CallFetching and CallFetched come just before and after the download of a unit's source.
	CallFetching = "torq-fetching"
	CallFetched  = "torq-fetched"
	// CallStackSource has the source of a stack's unit for its argument, and is answered with the one to use.
	CallStackSource = "torq-stack-source"
)

// StandInVariable names the stand-in for those calls. Its path is in no file, so that the files are the same in every run.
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

// mayFetchSource is false only of a unit whose module surely is in the run's tree.
func (u *Unit) mayFetchSource() bool {
	_, complete := u.configuration()
	needs := ReadNeeds(u.Root, u.Dir)
	return !complete || needs.unreadSource || !exists(needs.Module, ".")
}

// addFetchHooks has the unit make CallFetching and CallFetched. Hooks are the only place where its source is seen as it arrived.
func (u *Unit) addFetchHooks() error {
	file, add := filepath.Join(u.Dir, configFile+".json"), withFetchHooksJSON
	if !exists(u.Dir, configFile+".json") {
		file, add = filepath.Join(u.Dir, configFile), withFetchHooks
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return overwrite(file, add(text))
}

// withFetchHooks moves the terraform block to the end, where its new lines change the number of no other.
func withFetchHooks(text []byte) []byte {
	file, diagnostics := hclsyntax.ParseConfig(text, "", hcl.InitialPos)
	if diagnostics.HasErrors() {
		return text
	}
	var own []byte
	if blocks := blocksOf(file.Body.(*hclsyntax.Body), "terraform"); len(blocks) > 0 {
		own = bytes.Clone(bytes.TrimSpace(text[blocks[0].OpenBraceRange.End.Byte:blocks[0].CloseBraceRange.Start.Byte]))
		blank(text, blocks[0].Range())
	}
	return fmt.Appendf(text, "\nterraform {\n  %s\n%s%s}\n", own,
		fmt.Sprintf(fetchHook, "before_hook", CallFetching), fmt.Sprintf(fetchHook, "after_hook", CallFetched))
}

// withFetchHooksJSON counts on HCL's JSON to take a repeated member for more blocks.
func withFetchHooksJSON(text []byte) []byte {
	file, diagnostics := hcljson.Parse(text, "")
	if diagnostics.HasErrors() {
		return text
	}
	program := "${" + callStandIn + "}"
	members := fmt.Sprintf(fetchHookJSON, "before_hook", CallFetching, program) + ", " + fmt.Sprintf(fetchHookJSON, "after_hook", CallFetched, program)
	content, _, _ := file.Body.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "terraform"}}})
	end := bytes.LastIndexByte(text, '}')
	if len(content.Blocks) > 0 {
		end = content.Blocks[0].Body.MissingItemRange().Start.Byte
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
