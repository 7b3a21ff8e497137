package driver

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/torq-env/torq/grain/internal/process"
)

//go:embed plugins
var plugins embed.FS

// own returns a path in the folder of the driver's files, which lies outside the run's sources.
func (d *driver) own(names ...string) string {
	return filepath.Join(d.Dir, "ansible", filepath.Join(names...))
}

// sibling returns the path of another of Ansible's programs.
func (d *driver) sibling(name string) string {
	binary, err := filepath.EvalSymlinks(d.tool.Path)
	if path := filepath.Join(filepath.Dir(binary), name); err == nil && isProgram(path) {
		return path
	}
	return filepath.Join(filepath.Dir(d.tool.Path), name)
}

func isProgram(path string) bool {
	_, err := exec.LookPath(path)
	return err == nil
}

// onPath returns the path of a program on the run's PATH, or "".
func (d *driver) onPath(name string) string {
	for _, dir := range filepath.SplitList(d.Environ["PATH"]) {
		if path := filepath.Join(dir, name); filepath.IsAbs(path) && isProgram(path) {
			return path
		}
	}
	return ""
}

// setUpEnviron writes the plugins, and sets the variables that the hook needs too.
func (d *driver) setUpEnviron() error {
	if err := os.CopyFS(d.own(), plugins); err != nil {
		return err
	} else if err := os.Mkdir(d.own("bin"), 0o700); err != nil {
		return err
	}
	programs := []string{"ansible", "ansible-playbook", "ansible-galaxy", "ansible-vault", "ansible-inventory", "ansible-config"}
	if d.onPath("python3") == "" {
		programs = append(programs, "python3") // for a local connection, on an agent that has only Ansible's
	}
	for _, name := range programs {
		if path := d.sibling(name); isProgram(path) {
			if err := os.Symlink(path, d.own("bin", name)); err != nil {
				return err
			}
		}
	}
	d.Environ = d.Environ.With(process.Environ{
		"PATH": pathList(d.own("bin"), d.Environ["PATH"]), "PYTHONUNBUFFERED": "1", "ANSIBLE_NOCOWS": "1",
		// These files hold the values of tasks, and must go with the run.
		"ANSIBLE_LOCAL_TEMP": d.own("tmp"),
	})
	// Ansible does not start in a locale that the machine lacks, or that is not UTF-8.
	if _, chosen := d.Spec.EnvVars["LC_ALL"]; !chosen {
		d.Environ["LC_ALL"] = process.UTF8Locale
	}
	return nil
}

func pathList(first string, rest ...string) string {
	return strings.Trim(strings.Join(append([]string{first}, rest...), ":"), ":")
}

// environOf returns the run's variables, and names the ansible.cfg that is nearest to the playbook in its repository.
// That beats an agent's or a shell's own, but not one that the grain or its hook chose.
func (d *driver) environOf(p *playbook) process.Environ {
	const name = "ANSIBLE_CONFIG"
	if _, chosen := d.Spec.EnvVars[name]; !chosen && d.Environ[name] == d.BaseEnviron[name] {
		for dir := p.dir(); strings.HasPrefix(dir, p.root); dir = filepath.Dir(dir) {
			if info, err := os.Stat(filepath.Join(dir, "ansible.cfg")); err == nil && !info.IsDir() {
				return d.Environ.With(process.Environ{name: filepath.Join(dir, "ansible.cfg")})
			}
		}
	}
	return d.Environ
}

// settings are Ansible's, from its defaults, its ansible.cfg and the run's variables.
type settings struct {
	collections, roles, callbacks, vaultIDs []string
	vaultPasswordFile                       string
	checksHostKeys                          bool
}

// readSettings asks Ansible, since a variable that adds torq's folders to a list replaces that list.
func (d *driver) readSettings(ctx context.Context) (s settings, err error) {
	var dump bytes.Buffer
	var complaint process.Tail
	command := process.Command{
		Path: d.sibling("ansible-config"), Args: []string{"dump", "--format", "json"},
		Dir: d.playbook.dir(), Environ: d.environOf(d.playbook), Stdout: &dump, Stderr: &complaint,
	}
	if err := command.Run(ctx); err != nil {
		return s, fmt.Errorf("read Ansible's settings: %w: %s", err, lastError(complaint.String()))
	}
	var all []struct {
		Name  string
		Value json.RawMessage
	}
	// With a verbosity, other lines come first.
	_, list, _ := strings.Cut("\n"+dump.String(), "\n[")
	if err := json.Unmarshal([]byte("["+list), &all); err != nil {
		return s, fmt.Errorf("read Ansible's settings: %w", err)
	}
	wanted := map[string]any{
		"COLLECTIONS_PATHS": &s.collections, "DEFAULT_ROLES_PATH": &s.roles, "DEFAULT_CALLBACK_PLUGIN_PATH": &s.callbacks,
		"DEFAULT_VAULT_IDENTITY_LIST": &s.vaultIDs, "DEFAULT_VAULT_PASSWORD_FILE": &s.vaultPasswordFile,
		"HOST_KEY_CHECKING": &s.checksHostKeys,
	}
	for _, setting := range all {
		if into := wanted[setting.Name]; into != nil {
			if err := json.Unmarshal(setting.Value, into); err != nil {
				return s, fmt.Errorf("read Ansible's setting %s: %w", setting.Name, err)
			}
		}
	}
	return s, nil
}

// pluginPaths puts torq's plugins and the installed requirements before all that Ansible would search.
func (d *driver) pluginPaths(s settings) process.Environ {
	if installed := d.playbook.requirements; installed != "" {
		s.collections = append([]string{filepath.Join(installed, "collections")}, s.collections...)
		s.roles = append([]string{filepath.Join(installed, "roles")}, s.roles...)
	}
	return process.Environ{
		"ANSIBLE_COLLECTIONS_PATH": pathList(d.own("plugins", "collections"), s.collections...),
		"ANSIBLE_CALLBACK_PLUGINS": pathList(d.own("plugins", "callbacks"), s.callbacks...),
		"ANSIBLE_ROLES_PATH":       pathList("", s.roles...),
	}
}
