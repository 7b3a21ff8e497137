package remote

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/torq-env/torq/cmd/torq/internal/home"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/agent"
	"github.com/torq-env/torq/grain/runner"
	"github.com/torq-env/torq/grain/source"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func pack(t *testing.T, content string) (digest string, archive []byte) {
	dir := t.TempDir()
	var packed bytes.Buffer
	check(t, os.WriteFile(filepath.Join(dir, "main.tf"), []byte(content), 0o600))
	digest, err := source.Pack(t.Context(), dir, &packed)
	check(t, err)
	return digest, packed.Bytes()
}

func TestTheSnapshotCacheKeepsWhatIsWholeAndFits(t *testing.T) {
	t.Parallel()
	first, archive := pack(t, "first")
	second, other := pack(t, "second")
	cache, downloads := snapshotCache{t.TempDir(), int64(len(archive)) * 3 / 2}, 0
	use := func(digest string, served []byte, wantDownloads int) error {
		t.Helper()
		file, err := cache.open(digest, func(read func(io.Reader) error) error {
			downloads++
			return read(bytes.NewReader(served))
		})
		if downloads != wantDownloads {
			t.Fatalf("there were %d downloads, want %d", downloads, wantDownloads)
		} else if err != nil {
			return err
		}
		defer file.Close()
		_, err = source.Scan(file, digest)
		return err
	}
	if use("../lock", archive, 0) == nil || use(first, archive[:len(archive)/2], 1) == nil || use(first, other, 2) == nil {
		t.Fatal("a bad snapshot was taken")
	}
	check(t, use(first, archive, 3), use(first, archive, 3))
	check(t, os.WriteFile(filepath.Join(cache.dir, first), []byte("damaged"), 0o600), use(first, archive, 4))
	check(t, os.Chtimes(filepath.Join(cache.dir, first), time.Time{}, time.Now().Add(-time.Hour)), use(second, other, 5))
	if left, _ := os.ReadDir(cache.dir); len(left) != 1 || left[0].Name() != second {
		t.Fatalf("the cache holds %v", left)
	}
}

func TestPoolsOfOneNameShareNoFolder(t *testing.T) {
	t.Parallel()
	h := home.Home(t.TempDir())
	folders := map[pool]bool{}
	for _, welcome := range []grain.Welcome{{Account: "a", Space: "web"}, {Account: "a", Space: "db"}, {Account: "b", Space: "web"}} {
		folders[poolFolder(h, welcome, "edge")] = true
	}
	if len(folders) != 3 {
		t.Fatalf("the folders are %v", folders)
	}
}

// receiver takes results. It is asked for nothing else but renewals.
type receiver struct {
	agent.Engine
	finished []string
}

func (r *receiver) Renew(ctx context.Context, _ string) (grain.Orders, error) {
	<-ctx.Done()
	return grain.Orders{}, ctx.Err()
}

func (r *receiver) AppendLog(context.Context, string, []grain.LogChunk) error { return nil }

func (r *receiver) Finish(_ context.Context, token string, _ grain.Result) error {
	r.finished = append(r.finished, token)
	return nil
}

func TestOnlyTheFoldersOfDeadProcessesAreRecovered(t *testing.T) {
	t.Parallel()
	p := pool(t.TempDir())
	dirs := map[string]workDir{}
	for _, name := range []string{"alive", "dead"} {
		s, err := p.lockFreeDir()
		run := filepath.Join(s.runs(), "instance")
		check(t, err, os.MkdirAll(run, 0o700), os.Mkdir(filepath.Join(s.dir, "bin"), 0o700),
			os.WriteFile(filepath.Join(run, "run.json"), []byte(`{"token":"`+name+`"}`), 0o600))
		dirs[name] = s
	}
	defer dirs["alive"].release()
	dirs["dead"].release()

	stopped, stop := context.WithCancel(t.Context())
	stop()
	server := &receiver{}
	p.recoverAbandoned(stopped, t.Context(), &agent.Agent{Server: agent.InProcess{Engine: server}, Runner: &runner.Runner{}, Rescued: t.TempDir(), Log: slog.New(slog.DiscardHandler)})
	if left, _ := os.ReadDir(dirs["dead"].dir); len(server.finished) != 1 || server.finished[0] != "dead" || len(left) != 1 {
		t.Fatalf("delivered %v, and left %v", server.finished, left)
	}
}
