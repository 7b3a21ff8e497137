package servercmd

import (
	"strings"
	"testing"

	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/cli/clitest"
)

func TestBadFlagsStartNoServer(t *testing.T) {
	clitest.Isolate(t)
	clitest.Run(t, clitest.Root(New), []clitest.Case{
		{Args: "server --retention 5m", Status: 2, Stderr: "use a duration from 1h to 53w, such as 90d, or forever"},
		{Args: "server --max-runs 0", Status: 2, Stderr: "--max-runs must be at least 1"},
		{Args: "server --log-format xml", Status: 2, Stderr: "--log-format must be text or json"},
		{Args: "server --tls-cert cert.pem", Status: 2, Stderr: "give both"},
		{Args: "server --tls-cert server.go --tls-key server.go --log-level loud --public-url torq.test", Status: 2, Stderr: `--public-url must be.*\nread --tls-cert.*\n--log-level must be`},
		{Args: "server rotate-key --new-key new.key", Status: 2, Stderr: "--new-key is for a key that TORQ_SECRET_KEY gives"},
	})
}

// The options are only read, so nothing listens beyond loopback.
func TestAServerTakesPlainHTTPBeyondLoopbackOnlyIfTold(t *testing.T) {
	for _, c := range []struct {
		listen, publicURL string
		insecure, refused bool
	}{
		{listen: "127.0.0.1:0"},
		{listen: "[::1]:0"},
		{listen: ":0", refused: true},
		{listen: "[::]:0", refused: true},
		{listen: "192.0.2.1:0", refused: true},
		{listen: ":0", publicURL: "http://torq.test", refused: true},
		{listen: ":0", publicURL: "https://torq.test"},
		{listen: ":0", insecure: true},
	} {
		options := serverOptions{listen: c.listen, publicURL: c.publicURL, maxRuns: 1, LogOptions: cli.LogOptions{Format: "text", Level: "info"}}
		if _, err := options.config(c.insecure); (err != nil) != c.refused || err != nil && !strings.Contains(err.Error(), "--insecure-http") {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
