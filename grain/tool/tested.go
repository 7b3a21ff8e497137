package tool

import (
	"context"
	"slices"
	"time"
)

const (
	// testedTimeout is how long a tested version may take to install, if another is already installed.
	testedTimeout = 2 * time.Minute
	// testedRetryDelay follows a failure, so that a machine with no network seldom waits.
	testedRetryDelay = time.Hour
)

// Tested lists the versions of a tool that torq's tests run on, oldest first.
func Tested(name Name) []string { return slices.Clone(name.facts().tested) }

// NewestTested is the last of [Tested], or "" for an unknown tool.
func NewestTested(name Name) string {
	if versions := name.facts().tested; len(versions) > 0 {
		return versions[len(versions)-1]
	}
	return ""
}

// ensureTested finds or installs the newest tested version that w allows, if it can.
func (c *Cache) ensureTested(ctx context.Context, r Request, w want) (Tool, bool) {
	allowed := slices.DeleteFunc(newestFirst(Tested(r.Name)), w.refuses)
	if len(allowed) == 0 {
		return Tool{}, false
	}
	if t, ok := c.cached(r.Name, allowed[0]); ok {
		return t, true
	}
	exactly := want{text: []string{allowed[0].String()}, exact: allowed[:1], around: allowed[0]}
	found, err := c.look(ctx, r.Name, newEnvironment(r.Environ))
	if t, ok := found.best(exactly); ok || err != nil {
		return t, ok
	}
	key, attempt := exactly.of(r.Name), ctx
	if _, another := found.best(w); another {
		if failed, ok := c.testedFailures.Load(key); ok && time.Since(failed.(time.Time)) < testedRetryDelay {
			return Tool{}, false
		}
		var cancel context.CancelFunc
		attempt, cancel = context.WithTimeout(ctx, testedTimeout)
		defer cancel()
	}
	t, err := c.ensure(attempt, r, exactly)
	if err != nil && ctx.Err() == nil {
		c.testedFailures.Store(key, time.Now())
	}
	return t, err == nil
}
