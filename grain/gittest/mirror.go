package gittest

import (
	"context"
	"io"
	"path/filepath"
	"testing"

	"github.com/torq-env/torq/grain/gitmirror"
)

// Local returns the repository's file:// address.
func Local(r *Repo) gitmirror.Remote { return gitmirror.Remote{URL: "file://" + r.Dir} }

// OverEach runs a test for each way to reach a repository.
func OverEach(t *testing.T, test func(t *testing.T, reach func(*Repo) gitmirror.Remote)) {
	t.Run("file", func(t *testing.T) { test(t, Local) })
	t.Run("http", func(t *testing.T) { test(t, ServeHTTP(t).Remote) })
	t.Run("https", func(t *testing.T) { test(t, ServeHTTPS(t).Remote) })
	t.Run("ssh", func(t *testing.T) { test(t, ServeSSH(t).Remote) })
}

// NewMirror returns a mirror whose folder does not exist yet.
func NewMirror(t testing.TB) gitmirror.Mirror {
	return gitmirror.Mirror{Dir: filepath.Join(t.TempDir(), "mirror")}
}

// Pack fetches a commit by its hash, and writes its snapshot to w.
func Pack(ctx context.Context, m gitmirror.Mirror, remote gitmirror.Remote, hash string, w io.Writer) (string, error) {
	commit, err := m.Fetch(ctx, remote, gitmirror.Ref{Commit: hash})
	if err != nil {
		return "", err
	}
	return m.Pack(ctx, remote, commit, w)
}
