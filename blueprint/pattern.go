package blueprint

import (
	"errors"
	"fmt"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// patternTimeout is for all the patterns of one call together. A launch makes two such calls: Parse,
// for the defaults, and ResolveInputs.
const patternTimeout = 750 * time.Millisecond

var errSlowPattern = errors.New("the pattern took too long to match")

// patternBudget counts the time that one call has spent on patterns.
type patternBudget struct {
	spent    time.Duration
	compiled map[string]*regexp2.Regexp
	// expired says that errSlowPattern has been given, so the call fails whatever the other patterns say.
	expired bool
}

// compile uses RE2's meaning of $ and \d, so that a final newline does not slip past.
func (c *patternBudget) compile(pattern string) (*regexp2.Regexp, error) {
	if compiled := c.compiled[pattern]; compiled != nil {
		return compiled, nil
	}
	compiled, err := regexp2.Compile(pattern, regexp2.RE2)
	if c.compiled == nil {
		c.compiled = map[string]*regexp2.Regexp{}
	}
	c.compiled[pattern] = compiled
	return compiled, err
}

func (in Input) checkPattern(text string, patterns *patternBudget) error {
	if in.Pattern == "" || patterns.expired {
		return nil
	}
	start := time.Now()
	pattern, err := patterns.compile(in.Pattern)
	if err != nil {
		return fmt.Errorf("bad pattern: %w", err)
	}
	pattern.MatchTimeout = max(patternTimeout-patterns.spent, time.Millisecond)
	matched, err := pattern.MatchString(text)
	patterns.spent += time.Since(start)
	switch {
	case err != nil || patterns.spent > patternTimeout:
		patterns.expired = true
		return errSlowPattern // the library's error quotes the value
	case matched:
		return nil
	case in.patternHelp != "":
		return fmt.Errorf("%s does not match the pattern: %s", in.show(text), in.patternHelp)
	}
	return fmt.Errorf("%s does not match the pattern %s", in.show(text), in.Pattern)
}
