package driver

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/torq-env/torq/grain/internal/process"
	"github.com/torq-env/torq/grain/kind/kept"
)

// localRequirement finds a requirement that is a file or a folder of the repository, or a further list of them.
var localRequirement = regexp.MustCompile(`(?m)\btype: *["']?(?:dir|subdirs|file)\b|\binclude:|` +
	`(?:-|:) +["']?(?:\.{1,2}/|[\w./-]+\.tar(?:\.gz)?\b)`)

// getRequirements installs the roles and collections that each playbook asks for, or restores those that were stored.
func (d *driver) getRequirements(ctx context.Context, playbooks []*playbook) error {
	folders, restored, fetched := kept.New(d.Workspace), map[string]bool{}, false
	for _, p := range playbooks {
		file, content, err := readRequirements(p.dir())
		if err != nil {
			return err
		} else if file == "" {
			continue
		}
		key := kept.Key(string(content))
		if localRequirement.Match(content) {
			key = kept.Key(string(content), p.source.Snapshot, filepath.Dir(p.source.Path))
		}
		if p.requirements = d.own("requirements", key); restored[key] {
			continue
		}
		restored[key], fetched = true, fetched || !folders.Has(key)
		if err := folders.Get(ctx, key, p.requirements, func() error { return d.install(ctx, p, file) }); err != nil {
			return fmt.Errorf("install the %s beside %s: %w", filepath.Base(file), p.source.Path, err)
		}
	}
	if d.PlansRemoval() && !fetched {
		return nil // it has not used those of the grain's own playbook, which Save would drop
	}
	return folders.Save(ctx)
}

// hasEntry is false for a file of comments and empty lists, which ansible-galaxy may refuse. It is true for one that
// does not parse, so that ansible-galaxy says why.
func hasEntry(content []byte) bool {
	var lists map[string][]yaml.Node
	var roles []yaml.Node
	if yaml.Unmarshal(content, &lists) == nil {
		return slices.ContainsFunc(slices.Collect(maps.Values(lists)), func(list []yaml.Node) bool { return len(list) > 0 })
	}
	return yaml.Unmarshal(content, &roles) != nil || len(roles) > 0
}

func readRequirements(dir string) (file string, content []byte, err error) {
	for _, name := range []string{"requirements.yml", "requirements.yaml"} {
		file = filepath.Join(dir, name)
		if content, err = os.ReadFile(file); err == nil && hasEntry(content) {
			return file, content, nil
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", nil, err
		}
	}
	return "", nil, nil
}

func (d *driver) install(ctx context.Context, p *playbook, file string) error {
	d.Step("requirements")
	if err := os.MkdirAll(p.requirements, 0o700); err != nil {
		return err
	}
	var stderr process.Tail
	command := process.Command{
		Path: d.sibling("ansible-galaxy"), Args: []string{"install", "--role-file", file}, Dir: p.dir(),
		// It sees nothing that the agent has installed, or it would leave that out.
		Environ: d.environOf(p).With(process.Environ{
			"ANSIBLE_COLLECTIONS_PATH": filepath.Join(p.requirements, "collections"), "ANSIBLE_COLLECTIONS_SCAN_SYS_PATH": "false",
			"ANSIBLE_ROLES_PATH": filepath.Join(p.requirements, "roles"), "ANSIBLE_GALAXY_CACHE_DIR": d.own("galaxy"),
		}),
		Stdout: d.Stdout, Stderr: io.MultiWriter(d.Stderr, &stderr),
	}
	if err := command.Run(ctx); err != nil {
		return fmt.Errorf("%w: %s", err, briefly(stderr.String()))
	}
	// These hold the time of the install, and would make every download of a role look like a change.
	records, _ := fs.Glob(os.DirFS(p.requirements), "roles/*/meta/.galaxy_install_info")
	for _, record := range records {
		if err := os.Remove(filepath.Join(p.requirements, record)); err != nil {
			return err
		}
	}
	return nil
}

// digestOfFiles covers the names and contents of the files below dir, which may be "".
func digestOfFiles(dir string) (string, error) {
	if dir == "" {
		return "", nil
	}
	all, files := sha256.New(), os.DirFS(dir)
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		fmt.Fprintf(all, "%q %x\n", name, sha256.Sum256(content))
		return err
	})
	return fmt.Sprintf("%x", all.Sum(nil)), err
}
