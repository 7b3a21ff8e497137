package terragrunt

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/torq-env/torq/grain/tfconfig"
	"github.com/torq-env/torq/grain/tgconfig"
)

const (
	binarySetting     = "terraform_binary"
	downloadSetting   = "download_dir"
	constraintSetting = "terragrunt_version_constraint"
)

// disk takes absolute paths.
var disk tfconfig.Disk

func exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

func newReader(root string) *tfconfig.Reader {
	return &tfconfig.Reader{FS: tfconfig.Disk{Dir: root}, Root: root, Mode: tfconfig.PathsOnly}
}

// configAt returns a configuration, not yet loaded, for the unit or stack in dir, an absolute path.
func configAt(r *tfconfig.Reader, dir string) *tgconfig.Config {
	name, _ := filepath.Rel(r.Root, dir)
	return tgconfig.New(r, tgconfig.Place{Dir: name})
}

// config is a unit's own file and those that it includes, as they were when it was read.
type config struct {
	*tgconfig.Config
	// own is nil if the unit's file is missing, broken or JSON.
	own *tgconfig.File
	// complete is true if Terragrunt surely takes its settings from no other file, and all are in the run's tree.
	complete bool
}

func readConfig(r *tfconfig.Reader, dir string) config {
	c := config{Config: configAt(r, dir)}
	c.own = c.LoadUnit()
	isOutside := func(f *tgconfig.File) bool { return !filepath.IsLocal(f.Name) }
	c.complete = c.own.Complete() && !exists(dir, tgconfig.AutoIncludeFile) && !slices.ContainsFunc(c.Files, isOutside)
	return c
}

func (u *Unit) readConfig() config { return readConfig(newReader(u.Root), u.Dir) }

// Needs is what can be told of a unit's tools without running Terragrunt. It is a first guess: the
// module's own needs are checked again once Terragrunt has fetched it.
type Needs struct {
	// Terraform and Terragrunt are constraints on those versions.
	Terraform, Terragrunt []string
	// Module is the folder of the unit's module, if that is local.
	Module string

	binary string
	// unknownSource is true if the unit has a source that only Terragrunt can evaluate.
	unknownSource bool
}

// ReadNeeds reads the unit in dir, and the files that it includes.
func ReadNeeds(root, dir string) Needs { return readConfig(newReader(root), dir).needs() }

func (c config) needs() Needs {
	needs := Needs{Module: c.Abs(c.Dir)}
	for _, f := range c.own.Merged() {
		if constraint := f.Text(f.Body, "terraform_version_constraint"); constraint != "" {
			needs.Terraform = []string{constraint}
		}
		if constraint := f.Text(f.Body, constraintSetting); constraint != "" {
			needs.Terragrunt = []string{constraint}
		}
		needs.binary = cmp.Or(f.Text(f.Body, binarySetting), needs.binary)
		if source, set := f.Source(); source != "" {
			needs.Module = c.Abs(f.Resolve(source))
		} else if set {
			needs.unknownSource = true
		}
	}
	return needs
}

// removeOwnedSettings removes from the run's tree the settings that torq decides.
//
// Older versions let a dependency's terraform_binary beat the stand-in, and a download_dir hides which
// unit a call is for. A constraint that torq has met is removed because conda's builds do not know
// their own version, and so fail any.
func removeOwnedSettings(root string, met []string) error {
	return editFiles(root, []string{binarySetting, downloadSetting, constraintSetting}, func(e *edit) {
		e.remove(e.body, binarySetting, downloadSetting)
		constraint, known := tfconfig.Text(tfconfig.Constant(tfconfig.Expr(e.body, constraintSetting)))
		if known && slices.Contains(met, constraint) {
			e.remove(e.body, constraintSetting)
		}
	})
}
