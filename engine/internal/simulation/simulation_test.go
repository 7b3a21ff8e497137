package simulation

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/spaces"
	"github.com/torq-env/torq/grain/source"
	"github.com/torq-env/torq/store"
	"github.com/torq-env/torq/store/storetest"
)

const (
	// usualSeeds reach every situation.
	usualSeeds = 200
	// batch is how many seeds use one database in turn, since making one costs more than a seed does.
	batch = 50
)

var (
	seeds     = flag.Uint64("seeds", usualSeeds, "how many seeds to play")
	firstSeed = flag.Uint64("seed", 1, "the first seed")
)

func TestMain(m *testing.M) { storetest.Main(m) }

func TestSimulation(t *testing.T) {
	var mu sync.Mutex
	reached, end := tally{}, *firstSeed+*seeds
	t.Cleanup(func() {
		for _, s := range situations {
			t.Logf("in %5d seeds %s", reached[s], s)
			if reached[s] == 0 && *seeds >= usualSeeds && !t.Failed() {
				defer t.Errorf("in no seed %s", s)
			}
		}
	})
	for from := *firstSeed; from < end; from += batch {
		t.Run(fmt.Sprint("from seed ", from), func(t *testing.T) {
			t.Parallel()
			in := install(t)
			for seed := from; seed < min(from+batch, end); seed++ {
				w := play(t, in, seed)
				mu.Lock()
				for s, n := range w.reached {
					reached[s] += n
				}
				mu.Unlock()
			}
		})
	}
}

func TestASeedPlaysTheSameWayWhateverCameBefore(t *testing.T) {
	const most = 6
	traces := map[uint64][]string{}
	forwards, backwards := install(t), install(t)
	for seed := uint64(1); seed <= most; seed++ {
		traces[seed] = play(t, forwards, seed).trace
	}
	for seed := uint64(most); seed > 0; seed-- {
		if diff := cmp.Diff(traces[seed], play(t, backwards, seed).trace); diff != "" {
			t.Errorf("seed %d went another way (-first +second):\n%s", seed, diff)
		}
	}
}

func play(t *testing.T, in *installation, seed uint64) *world {
	t.Helper()
	w := simulate(t.Context(), in, seed)
	if w.broken != nil {
		t.Fatalf("%s\n\nseed %d: %v\nreplay it with: go test ./engine/internal/simulation -run TestSimulation -seed %[2]d -seeds 1",
			strings.Join(w.trace, "\n"), seed, w.broken)
	}
	return w
}

// installation is a database, with a snapshot of the modules and the nested blueprints.
type installation struct {
	records   *store.Store
	mirrors   string
	snapshots map[string]string
}

func install(t *testing.T) *installation {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	records, err := store.Open(t.Context(), storetest.Address(t), bytes.Repeat([]byte{7}, store.KeySize))
	check(err)
	t.Cleanup(func() { check(records.Close()) })

	dir := t.TempDir()
	for _, file := range []string{"module/main.tf", "units/u/terragrunt.hcl", "units/v/terragrunt.hcl"} {
		check(os.MkdirAll(filepath.Dir(filepath.Join(dir, file)), 0o700))
		check(os.WriteFile(filepath.Join(dir, file), nil, 0o600))
	}
	for i, inner := range nested {
		check(os.WriteFile(filepath.Join(dir, fmt.Sprintf("nested%d.yaml", i)), []byte(inner.yaml(true)), 0o600))
	}
	var archive bytes.Buffer
	digest, err := source.Pack(t.Context(), dir, &archive)
	check(err)
	in := &installation{records, t.TempDir(), map[string]string{"": digest}}
	uploader, err := engine.New(t.Context(), records, engine.Config{Mirrors: in.mirrors})
	check(err)
	check(uploader.Sources.AddSnapshot(t.Context(), admin, digest, &archive))
	_, err = uploader.Spaces.SetCredential(t.Context(), admin, spaces.CredentialChange{Name: "cloud", Type: "generic", Values: map[string]string{"CLOUD_KEY": "opens-nothing"}})
	check(err)
	return in
}
