package environments

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/web/internal/logtext"
	"github.com/torq-env/torq/web/internal/ui"
)

func words(name string) string { return strings.ReplaceAll(name, "_", " ") }

// deeds are the kinds of event whose names do not follow a person's.
var deeds = map[string]string{
	"launching": "launched it", "end_requested": "asked to end it", "teardown_amended": "amended its teardown", "already_gone": "confirmed what is gone",
	"handed_over": "handed it over", "fixed": "began to fix the drift",
}

func deed(kind string) string { return cmp.Or(deeds[kind], words(kind)) }

// eventText leaves alone what a person did, which may hold their own words.
func eventText(event envs.Event) string {
	if event.Actor == "" || event.Kind == "end_requested" {
		return reasonText(event.Message)
	}
	return event.Message
}

// reasonText is a stored reason as the pages show it.
func reasonText(reason string) string { return ui.Reword(logtext.Plain(reason)) }

// lookOf is not calm about an environment that is active or has ended with a reason, which is always a caveat.
func lookOf(status, reason string) ui.Look {
	look := ui.LookOf(status)
	if reason != "" && (status == "active" || status == "ended") {
		look.Icon, look.Tone = "alert", "warning"
	}
	return look
}

var longDigest = regexp.MustCompile(`\b([0-9a-f]{8})[0-9a-f]{56}\b`)

// gist shortens a plan's digest, which would leave no room for the comment after it.
func gist(message string) string { return longDigest.ReplaceAllString(firstLine(message), "$1") }

func stamp(at time.Time) string { return at.UTC().Format(time.RFC3339Nano) }

// span words a duration in its two largest units, as live.js does.
func span(d time.Duration) string {
	s := int(max(d, 0) / time.Second)
	switch {
	case s >= 86400:
		return fmt.Sprintf("%dd %dh", s/86400, s%86400/3600)
	case s >= 3600:
		return fmt.Sprintf("%dh %dm", s/3600, s%3600/60)
	case s >= 60:
		return fmt.Sprintf("%dm %ds", s/60, s%60)
	}
	return fmt.Sprintf("%ds", s)
}

// took is span for what is over, and may have been short.
func took(d time.Duration) string {
	if d < 10*time.Second {
		return fmt.Sprintf("%.1fs", max(d, 0).Seconds())
	}
	return span(d)
}

// runStatus gives a run a grain's status for its look, and words of its own.
func runStatus(run envs.Run) (status, text string) {
	switch {
	case run.EndedAt.IsZero() && run.StartedAt.IsZero():
		return "queued", "queued"
	case run.EndedAt.IsZero():
		return "running", "running"
	case run.StartedAt.IsZero():
		return "skipped", "withdrawn"
	case run.Outcome == "":
		return "lost", "no report"
	case run.Outcome == "succeeded", run.Outcome == "planned":
		return "deployed", run.Outcome
	}
	return "failed", run.Outcome
}

// stepStatus is the run's for its last step. The others were got past.
func stepStatus(run envs.Run, index int) (status, text string) {
	if status, text = runStatus(run); status == "deployed" || index < len(run.Steps)-1 {
		return "deployed", "done"
	}
	return status, text
}
