package tfconfig

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
)

// Mode says how far to trust and evaluate files.
type Mode int

const (
	// Untrusted is for the server. Parsing and evaluation are bounded, and what passes a bound is unknown.
	Untrusted Mode = iota
	// Trusted is for a user's own files. It has no bounds, and an object with a faulty member keeps its keys.
	Trusted
	// PathsOnly is for a launch, which must be quick. It evaluates no locals, and only a few functions for paths.
	PathsOnly
)

// Reader parses the files of one repository. It caches them, so the files must not change while it is in use.
type Reader struct {
	FS fs.FS
	// Root is the absolute path of the root of FS, as errors and Terragrunt's functions give it.
	Root string
	Mode Mode

	cache map[string]parsed
}

type parsed struct {
	file File
	err  error
}

// File is a parsed file.
type File struct {
	Path string
	Text []byte
	Body hcl.Body
}

// Abs returns the absolute path of a name in FS.
func (r *Reader) Abs(name string) string { return path.Join(r.Root, name) }

func (r *Reader) Parse(name string) (File, error) {
	parse := Parse
	if r.Mode == Untrusted {
		parse = parseUntrusted
	}
	text, err := fs.ReadFile(r.FS, name)
	if err != nil {
		return File{}, err
	}
	body, err := parse(r.Abs(name), text)
	return File{name, text, body}, err
}

// ParseShared is Parse for a file that is likely to be asked for again.
func (r *Reader) ParseShared(name string) (File, error) {
	result, cached := r.cache[name]
	if !cached {
		if r.cache == nil {
			r.cache = map[string]parsed{}
		}
		result.file, result.err = r.Parse(name)
		r.cache[name] = result
	}
	return result.file, result.err
}

// Root is a root module, with the files of variables that Terraform finds beside it.
type Root struct {
	// Module leaves out the modules that the root calls.
	Module
	Dir string
	// SetBy has, for each variable that a file sets, the path of that file.
	SetBy map[string]string
	// Needs lists the folders of the local modules that it calls outside Dir.
	Needs []string
}

// ReadRoot reads the root module in dir. Any overlay's files, by name, replace those in dir and in earlier overlays.
func (r *Reader) ReadRoot(dir, engine string, overlays ...map[string]File) (Root, error) {
	files, err := r.Folder(dir, engine)
	if err != nil {
		return Root{}, err
	}
	for _, overlay := range overlays {
		maps.Copy(files, overlay)
	}
	root, module := Root{Dir: dir, SetBy: map[string]string{}}, newModuleReader(r.FS, engine)
	module.root, module.follow = dir, func(dir, source string) {
		if strings.HasPrefix(source, "../") {
			root.Needs = append(root.Needs, path.Join(dir, source))
		}
	}
	names := slices.Sorted(maps.Keys(files))
	for _, name := range configFiles(names, engine) {
		module.readFile(dir, name, files[name])
	}
	for _, name := range names {
		if IsAutoVarFile(name) {
			values, _ := files[name].Body.JustAttributes()
			for variable := range values {
				root.SetBy[variable] = files[name].Path
			}
		}
	}
	root.Module = module.Module
	return root, nil
}

// Folder parses the files that the engine reads unasked in dir, and returns them by name.
func (r *Reader) Folder(dir, engine string) (files map[string]File, err error) {
	files = map[string]File{}
	names := list(r.FS, dir)
	config := configFiles(names, engine)
	for _, name := range names {
		if IsAutoVarFile(name) || slices.Contains(config, name) {
			if files[name], err = r.ParseShared(path.Join(dir, name)); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}
