package footprint

import (
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/torq-env/torq/grain/tfconfig"
	"github.com/torq-env/torq/grain/tgconfig"
)

// fileReaders are the functions that read the file which their first argument names.
var fileReaders = []string{
	"file", "fileexists", "filebase64", "filebase64sha256", "filebase64sha512", "filemd5", "filesha1", "filesha256", "filesha512",
	"templatefile", "read_tfvars_file", "sops_decrypt_file", "mark_as_read",
}

// prose lists the attributes that no tool takes a path from.
var prose = []string{"description", "error_message"}

// scope finds the references in one module, or in one Terragrunt file as one unit sees it.
type scope struct {
	*tfconfig.Scope
	found references
	// folder is that of the module, or of the file.
	folder string
	// file and unit are nil for a module.
	file *tgconfig.File
	unit *evaluation
	// patterns caches those of the locals.
	patterns map[string][]string
}

func newScope(values *tfconfig.Scope, found references, folder string) *scope {
	return &scope{Scope: values, found: found, folder: folder, patterns: map[string][]string{}}
}

// module lists what the Terraform files in a folder refer to. It takes the files of both engines.
func (r *reader) module(dir string) []reference {
	var bodies []*hclsyntax.Body
	s := newScope(r.config.NewScope(), references{}, dir)
	for _, name := range r.entries[dir].children {
		if !isModuleFile(name) || r.entries[name].isFolder || !r.holds(name) {
			continue
		}
		if file, err := r.config.Parse(name); err == nil {
			bodies = append(bodies, file.Body.(*hclsyntax.Body))
			s.Declare(file.Body.(*hclsyntax.Body))
		} else if tfconfig.Extension(name) != ".tfvars" {
			return []reference{wholeTree}
		}
	}
	for _, body := range bodies {
		s.noteCalls(body)
		s.noteAttributes(body, false)
		for _, block := range body.Blocks {
			switch block.Type {
			case "locals":
			case "module":
				s.noteModuleSource(tfconfig.Expr(block.Body, "source"))
				s.noteBody(block.Body, false, "source")
			default:
				s.noteBody(block.Body, false)
				if block.Type == "data" && strings.HasPrefix(tfconfig.Label(block), "git_") {
					s.found[reference{path: gitFolder}] = true // a provider that reads the repository
				}
			}
		}
	}
	return s.found.list()
}

// noteModuleSource evaluates the source, since OpenTofu allows any expression there.
func (s *scope) noteModuleSource(source hcl.Expression) {
	for _, pattern := range s.patternsOf(source) {
		pattern = strings.ReplaceAll(pattern, `\`, "/")
		if ref, ok := referTo(pattern, asModule); ok && (!ref.relative || strings.HasPrefix(pattern, ".")) {
			s.found[ref.from(s.folder)] = true
		}
	}
}

// noteCalls finds what functions read, even in a local that nothing uses.
func (s *scope) noteCalls(body *hclsyntax.Body) {
	for _, call := range tfconfig.Nodes[*hclsyntax.FunctionCallExpr](body) {
		switch {
		case len(call.Args) == 0:
		case slices.Contains(fileReaders, call.Name):
			s.noteRead(s.patternsOf(call.Args[0]))
		case call.Name == "fileset" && len(call.Args) == 2:
			for _, glob := range s.patternsOf(call.Args[1]) {
				s.noteRead(s.joined([]hclsyntax.Expression{call.Args[0], literal("/" + globPattern(glob))}))
			}
		case call.Name == "mark_glob_as_read":
			for _, glob := range s.patternsOf(call.Args[len(call.Args)-1]) {
				s.noteRead([]string{globPattern(glob)})
			}
		case call.Name == "run_cmd":
			words := s.anyOf(call.Args...)
			s.found.addGit(words...)
			for _, word := range words {
				s.found.addMentions(word, true)
			}
		case call.Name == "read_terragrunt_config" && s.file != nil:
			for _, pattern := range s.patternsOf(call.Args[0]) {
				for _, name := range s.unit.matching(s.file, pattern) {
					s.unit.Load(name, path.Dir(name))
				}
			}
		}
	}
}

func (s *scope) noteRead(patterns []string) {
	for _, pattern := range patterns {
		ref, ok := referTo(pattern, asData)
		if ok && s.file != nil {
			// In an included file, some functions start at that file and some at the unit.
			s.found[ref.from(s.folder)], s.found[ref.from(s.file.Base)] = true, true
		} else if ok {
			s.found[ref] = true
		}
	}
}

// noteBody finds the paths in a block's values, any of which a provider or a command may read.
func (s *scope) noteBody(body *hclsyntax.Body, anyWord bool, except ...string) {
	s.noteAttributes(body, anyWord, except...)
	for _, block := range body.Blocks {
		s.noteBody(block.Body, anyWord || block.Type == "provisioner")
	}
}

func (s *scope) noteAttributes(body *hclsyntax.Body, anyWord bool, except ...string) {
	for name, a := range body.Attributes {
		if !slices.Contains(except, name) && !slices.Contains(prose, name) {
			patterns, isCommand := s.patternsOf(a.Expr), anyWord || name == "program"
			for _, pattern := range patterns {
				s.found.addMentions(pattern, isCommand)
			}
			// What Terragrunt generates may hold a command.
			if isCommand || s.file != nil && name == "contents" {
				s.found.addGit(patterns...)
			}
		}
	}
}
