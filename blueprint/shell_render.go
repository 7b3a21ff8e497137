package blueprint

import (
	"cmp"
	"path"
)

func (r *rendering) shell(s *shellSpec, spec *Spec) {
	for _, file := range s.files {
		name, nameKnown := file.name.render(r, "")
		if source, known := r.source(file.source); known && nameKnown {
			spec.Files = append(spec.Files, File{Source: source, Name: cmp.Or(name, path.Base(source.Path))})
		}
	}
	spec.Deploy, spec.Destroy = r.activity(s.deploy), r.activity(s.destroy)
}

func (r *rendering) activity(a activity) Activity {
	var rendered Activity
	rendered.ContinueOnError, _ = a.continueOnError.render(r, false)
	for _, c := range a.commands {
		script, fixed := c.text.fixed()
		if !fixed {
			r.failf(c.text.position(), "%s a template in a command", notSupported)
		}
		rendered.Commands = append(rendered.Commands, Command{Name: c.name, Script: script, Outputs: c.outputs})
	}
	return rendered
}
