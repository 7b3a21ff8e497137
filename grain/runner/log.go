package runner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain"
)

type logWriter struct {
	host   Host
	stream grain.Stream
}

func (w logWriter) Write(p []byte) (int, error) {
	w.host.Log(w.stream, string(p))
	return len(p), nil
}

// note adds a line of torq's own to the log.
func (r *run) note(format string, args ...any) {
	r.host.Log(grain.Note, r.secrets.Hide(fmt.Sprintf(format, args...))+"\n")
}

// warn is a note that stays with the grain.
func (r *run) warn(text string) {
	if text = r.secrets.Hide(text); !slices.Contains(r.warnings, text) {
		r.warnings = append(r.warnings, text)
		r.note("warning: %s", text)
	}
}

// step announces what the run does next.
func (r *run) step(name string) {
	r.note("%s", name)
	r.progress(grain.Progress{Step: name})
}

func (r *run) progress(progress grain.Progress) {
	// Until init has seen the module, the choice of Terraform is a guess that must not be recorded.
	if r.work != nil {
		progress.Tools = r.tools
	}
	r.host.Progress(progress)
}

// leave warns of something that no teardown will remove. The ended environment says so too.
func (r *run) leave(format string, args ...any) {
	clause := r.secrets.Hide(fmt.Sprintf(format, args...))
	if r.warn(clause); !slices.Contains(r.leftBehind, clause) {
		r.leftBehind = append(r.leftBehind, clause)
	}
}

// someOf keeps a message readable however many names there are.
func someOf(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return listOrNone(names)
}
