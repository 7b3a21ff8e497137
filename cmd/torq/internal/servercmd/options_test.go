package servercmd

import (
	"strings"
	"testing"

	"github.com/torq-env/torq/cmd/torq/internal/cli"
)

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
