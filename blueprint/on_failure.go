package blueprint

import (
	"fmt"
	"strconv"
	"time"

	"github.com/torq-env/torq/blueprint/internal/document"
)

const (
	maxRetries     = 10
	defaultBackoff = 10 * time.Second
)

var afterFailure = []string{"fail", "ignore", "rollback"}

// OnFailure says what follows a grain's failed run. It is zero when not set.
type OnFailure struct {
	// Retry counts the further tries. The wait before the first is Backoff.
	Retry   int
	Backoff time.Duration
	Then    string // fail, ignore or rollback
}

type onFailure struct {
	retry   *setting[int]
	backoff *setting[time.Duration]
	then    *setting[string]
}

func (p *parser) onFailure(n *document.Node) *onFailure {
	if given(n) == nil {
		return nil
	}
	f := p.fields(n, failureSection)
	return &onFailure{
		retry:   readSetting(p, f["retry"], "on-failure.retry", parseRetries),
		backoff: readSetting(p, f["backoff"], "on-failure.backoff", ParseDuration),
		then:    readSetting(p, f["then"], "on-failure.then", oneOf(afterFailure...)),
	}
}

func parseRetries(text string) (int, error) {
	count, err := strconv.Atoi(text)
	if err != nil || count < 0 || count > maxRetries {
		return 0, fmt.Errorf("%q is not a whole number from 0 to %d", text, maxRetries)
	}
	return count, nil
}

func (r *rendering) onFailure(s *onFailure) (rendered OnFailure) {
	if s != nil {
		rendered.Retry, _ = s.retry.render(r, 0)
		rendered.Backoff, _ = s.backoff.render(r, defaultBackoff)
		rendered.Then, _ = s.then.render(r, "fail")
	}
	return rendered
}
