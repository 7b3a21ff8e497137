package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"testing"
)

var fixtureName = flag.String("write-fixture", "", "first write this version's data folder and backup as testdata/fixtures/`NAME`")

// TestFixtures holds this version to the records that earlier ones wrote.
func TestFixtures(t *testing.T) {
	t.Parallel()
	dir, err := filepath.Abs("testdata/fixtures")
	if err != nil {
		t.Fatal(err)
	}
	if *fixtureName != "" {
		t.Run("write", func(t *testing.T) {
			runScripts(t, "testdata/fixture_writer", "FIXTURE="+filepath.Join(dir, *fixtureName))
		})
	}
	fixtures, err := os.ReadDir(dir)
	if err != nil || len(fixtures) == 0 {
		t.Fatalf("there are no fixtures: %v", err)
	}
	for _, fixture := range fixtures {
		t.Run(fixture.Name(), func(t *testing.T) {
			t.Parallel()
			runScripts(t, "testdata/fixture_readers", "FIXTURE="+filepath.Join(dir, fixture.Name()))
		})
	}
}
