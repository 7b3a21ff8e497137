package driver

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain/workspace"
)

// event is a line that one of the plugins wrote.
type event struct {
	Event, Host, Task, Text string
	// Reads is true at the start of a task that only gathers facts, and Real of one that is not in check mode. Held is
	// true if torq has kept it in check mode.
	Reads, Real, Held bool
	// These come with outputs.
	TaskID  string `json:"task_id"`
	Outputs map[string]json.RawMessage
	NoLog   bool `json:"no_log"`
	// These come with the end.
	Failed, Inventory []string
}

// events are what is known of one run of ansible-playbook.
type events struct {
	file   string
	offset int64

	// hosts are those on which a task has started. The first recorded of them are in the ledger.
	hosts    []string
	recorded int
	started  map[string]bool
	// acted is true once a task has started that could change something.
	acted bool
	// changed and unknown are the tasks that changed a host, and that check mode skipped.
	changed, unknown []event
	// real are the tasks that left check mode, and held those that were not let out of it.
	real, held        []event
	failures, exports []event
	// unmatched names the plays with no host, and prompt a variable that had no value.
	unmatched []string
	prompt    string
	end       event
}

func (d *driver) newEvents() *events {
	return &events{file: d.own("events"), started: map[string]bool{}}
}

// read takes in the whole lines that have been added since the last call.
func (e *events) read() error {
	file, err := os.Open(e.file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Seek(e.offset, io.SeekStart); err != nil {
		return err
	}
	for lines := bufio.NewReader(file); ; {
		var next event
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		} else if json.Unmarshal(line, &next) != nil {
			// The decoder's error may quote a secret.
			return errors.New("the playbook's report cannot be read")
		}
		e.offset += int64(len(line))
		e.add(next)
	}
}

func (e *events) add(next event) {
	switch next.Event {
	case "start":
		if !e.started[next.Host] {
			e.hosts, e.started[next.Host] = append(e.hosts, next.Host), true
		}
		e.acted = e.acted || !next.Reads
		if next.Real && !next.Reads {
			e.real = append(e.real, next)
		} else if next.Held && !next.Reads {
			e.held = append(e.held, next)
		}
	case "changed":
		e.changed = append(e.changed, next)
	case "unknown":
		e.unknown = append(e.unknown, next)
	case "failed", "unreachable":
		e.failures = append(e.failures, next)
	case "outputs":
		e.exports = append(e.exports, next)
	case "unmatched":
		e.unmatched = append(e.unmatched, next.Text)
	case "prompt":
		e.prompt = next.Text
	case "end":
		e.end = next
	}
}

// describeFailures gives the last failure of each host that ended as failed, since an earlier one may have been rescued.
func (e *events) describeFailures() string {
	const shown = 3
	var texts, others []string
	for _, host := range e.end.Failed {
		for _, failure := range slices.Backward(e.failures) {
			if failure.Host != host {
				continue
			} else if len(texts) == shown {
				others = append(others, host)
			} else if failure.Event == "unreachable" {
				texts = append(texts, fmt.Sprintf("%s was unreachable at the task %q: %s", host, failure.Task, briefly(failure.Text)))
			} else {
				texts = append(texts, fmt.Sprintf("on %s, the task %q: %s", host, failure.Task, briefly(failure.Text)))
			}
			break
		}
	}
	if len(others) > 0 {
		texts = append(texts, "it also failed on "+workspace.SomeOf(others))
	}
	return strings.Join(texts, "\n")
}

// briefly keeps the first and the last lines of a long text. Masking knows a secret line by line, so none is cut.
func briefly(text string) string {
	const tail = 6
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	if len(lines) > tail+2 {
		lines = slices.Concat(lines[:1], []string{"…"}, lines[len(lines)-tail:])
	}
	return strings.Join(lines, "\n  ")
}
