package environments

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/torq-env/torq/api/status"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/web/internal/logtext"
	"github.com/torq-env/torq/web/internal/site"
)

// logView is a tail, ready to show.
type logView struct {
	location
	chunks []chunk
	cut    bool
	end    int64
	pruned string
}

type chunk struct {
	envs.LogEntry
	spans []logtext.Span
}

type logSource struct {
	grain  string
	stream grain.Stream
}

// painters keeps each logSource's colour from one entry to its next.
type painters map[logSource]logtext.Painter

func (p painters) paint(at location, tail envs.Tail) logView {
	view := logView{location: at, cut: tail.Cut, end: tail.End, pruned: tail.Pruned}
	for _, entry := range tail.Entries {
		key := logSource{entry.Grain, entry.Stream}
		painter := p[key]
		view.chunks = append(view.chunks, chunk{entry, painter.Paint(entry.Text)})
		p[key] = painter
	}
	return view
}

// earlier is the address of the part before this one.
func (l logView) earlier() string {
	address, separator := l.link("log"), "?"
	if l.grain != "" {
		separator = "&"
	}
	if len(l.chunks) == 0 {
		return address
	}
	return fmt.Sprint(address, separator, "before=", l.chunks[0].Position)
}

func position(r *site.Request, parameter string) (int64, error) {
	n, err := strconv.ParseInt(cmp.Or(r.Query(parameter), "0"), 10, 64)
	if err != nil || n < 0 {
		return 0, status.Errorf(http.StatusBadRequest, "%s must be a position in the log, which is a whole number", parameter)
	}
	return n, nil
}

func showLog(r *site.Request) error {
	before, err := position(r, "before")
	if err != nil {
		return err
	}
	env, err := r.Engine.Envs.Get(r.Context(), r.Caller, r.PathValue("id"))
	if err != nil {
		return err
	}
	at := locationOf(r, env.ID)
	tail, err := r.Engine.Envs.LogTail(r.Context(), r.Caller, env.ID, at.grain, 0, before-1)
	if err != nil {
		return err
	}
	return r.Page(http.StatusOK, frame("Log of "+env.Name), logPage(env, painters{}.paint(at, tail)))
}

// downloadLog holds a few entries at a time, however long the log is.
func downloadLog(r *site.Request) error {
	env, err := r.Engine.Envs.Get(r.Context(), r.Caller, r.PathValue("id"))
	if err != nil {
		return err
	}
	at := locationOf(r, env.ID)
	log, err := r.Engine.Envs.FollowLog(r.Context(), r.Caller, env.ID, at.grain, 0, 0)
	if err != nil {
		return err
	}
	attach(r, "text/plain; charset=utf-8", strings.TrimSuffix(env.Name+"-"+at.grain, "-")+".log")
	last := at.grain
	for len(log.Entries) > 0 {
		for _, entry := range log.Entries {
			text := logtext.Plain(entry.Text)
			if entry.Grain != last {
				last, text = entry.Grain, "==> "+logtext.Plain(entry.Grain)+" <==\n"+text
			}
			if _, err := io.WriteString(r.Writer, text); err != nil {
				panic(http.ErrAbortHandler)
			}
		}
		if log, err = r.Engine.Envs.FollowLog(r.Context(), r.Caller, env.ID, at.grain, log.Next, 0); err != nil {
			// Drop the connection, so that the browser cannot take the log for complete.
			panic(http.ErrAbortHandler)
		}
	}
	return nil
}
