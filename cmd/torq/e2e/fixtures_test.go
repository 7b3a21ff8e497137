package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"testing"
)

var fixtureName = flag.String("write-fixture", "", "first write this version's data folder and backup as testdata/fixtures/`NAME`")

// TestFixtures checks that this version opens the data folders that earlier ones wrote.
func TestFixtures(t *testing.T) {
	t.Parallel()
	if *fixtureName != "" {
		dir, err := filepath.Abs(filepath.Join("testdata/fixtures", *fixtureName))
		must(t, err)
		t.Run("write", func(t *testing.T) { runScripts(t, "testdata/fixture_writer", "FIXTURE="+dir) })
	}
	readFixtures(t, "testdata/fixture_readers")
}

// TestHeavy_Fixtures checks that it restores their backups, on PostgreSQL too.
func TestHeavy_Fixtures(t *testing.T) {
	t.Parallel()
	readFixtures(t, "testdata/fixture_readers/heavy")
}

func readFixtures(t *testing.T, scripts string) {
	dir, err := filepath.Abs("testdata/fixtures")
	must(t, err)
	fixtures, err := os.ReadDir(dir)
	if err != nil || len(fixtures) == 0 {
		t.Fatalf("there are no fixtures: %v", err)
	}
	for _, fixture := range fixtures {
		t.Run(fixture.Name(), func(t *testing.T) {
			t.Parallel()
			runScripts(t, scripts, "FIXTURE="+filepath.Join(dir, fixture.Name()))
		})
	}
}
