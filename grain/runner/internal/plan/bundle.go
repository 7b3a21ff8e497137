package plan

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/torq-env/torq/grain"
)

// Entries of a bundle. Bundles wait in the store across upgrades, so these never change.
const (
	manifestEntry = "manifest.json"
	planEntry     = "plan"
	jsonEntry     = "plan.json"
	// treePrefix holds files by their path in the snapshot, and copyPrefix by their path in
	// Terragrunt's copy of the module, whose name differs between agents.
	treePrefix = "tree/"
	copyPrefix = "copy/"
)

// Bundle is a saved plan with all that its apply needs.
type Bundle struct {
	// State is the state that the plan was made against.
	State grain.StateClaim `json:"state"`
	Tools grain.Tools      `json:"tools"`
	// Plan is Terraform's plan file, and JSON the same as `show -json` prints it.
	Plan []byte `json:"-"`
	JSON []byte `json:"-"`

	files []*zip.File
}

// Pack writes the bundle, with the files of the tree that were made while planning.
func (b Bundle) Pack(tree Tree, made []string) ([]byte, error) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	add := func(name string, mode fs.FileMode, content []byte) error {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate}
		header.SetMode(mode)
		entry, err := archive.CreateHeader(header)
		if err == nil {
			_, err = entry.Write(content)
		}
		if err == nil && packed.Len() > grain.MaxFileSize {
			err = fmt.Errorf("the plan and the files made while planning pass the limit of %d MiB at %s", grain.MaxFileSize>>20, name)
		}
		return err
	}
	manifest, err := json.Marshal(b)
	if err := errors.Join(err, add(manifestEntry, 0o600, manifest), add(planEntry, 0o600, b.Plan), add(jsonEntry, 0o600, b.JSON)); err != nil {
		return nil, err
	}
	for _, file := range made {
		mode, content, err := tree.read(file)
		if err != nil {
			return nil, err
		}
		name := treePrefix + file
		if inCopy, ok := strings.CutPrefix(file, tree.Copy+"/"); ok {
			name = copyPrefix + inCopy
		}
		if err := add(name, mode, content); err != nil {
			return nil, err
		}
	}
	err = archive.Close()
	return packed.Bytes(), err
}

// OpenBundle reads a packed bundle.
func OpenBundle(packed []byte) (Bundle, error) {
	archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	if err != nil {
		return Bundle{}, fmt.Errorf("open the saved plan: %w", err)
	}
	b := Bundle{files: archive.File}
	manifest, manifestErr := fs.ReadFile(archive, manifestEntry)
	var planErr, jsonErr error
	b.Plan, planErr = fs.ReadFile(archive, planEntry)
	b.JSON, jsonErr = fs.ReadFile(archive, jsonEntry)
	if err := errors.Join(manifestErr, planErr, jsonErr, json.Unmarshal(manifest, &b)); err != nil {
		return Bundle{}, fmt.Errorf("read the saved plan: %w", err)
	}
	return b, nil
}

// Restore puts the files that were made while planning back into a fresh tree. Those of Terragrunt's
// copy of the module are left out while the tree has no such copy.
func (b Bundle) Restore(tree Tree) error {
	root, err := os.OpenRoot(tree.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, entry := range b.files {
		file, inTree := strings.CutPrefix(entry.Name, treePrefix)
		if inCopy, ok := strings.CutPrefix(entry.Name, copyPrefix); ok && tree.Copy != "" {
			file = path.Join(tree.Copy, inCopy)
		} else if !inTree {
			continue
		}
		if err := restore(root, file, entry); err != nil {
			return fmt.Errorf("restore %s, which was made while planning: %w", file, err)
		}
	}
	return nil
}

func restore(root *os.Root, file string, entry *zip.File) error {
	if entry.Mode().IsDir() {
		return root.MkdirAll(file, 0o755)
	}
	packed, err := entry.Open()
	if err != nil {
		return err
	}
	defer packed.Close()
	content, err := io.ReadAll(packed)
	if err := errors.Join(err, root.MkdirAll(path.Dir(file), 0o755), root.RemoveAll(file)); err != nil {
		return err
	}
	if entry.Mode()&fs.ModeSymlink != 0 {
		return root.Symlink(string(content), file)
	}
	return root.WriteFile(file, content, entry.Mode().Perm())
}
