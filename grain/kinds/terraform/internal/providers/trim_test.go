package providers

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestTrimSparesWhatRunsMayBeUsing(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	for maxBytes, want := range map[int64][]string{0: {"linked", "today"}, 30: {"days", "linked", "today"}, 99: {"days", "linked", "today", "week"}} {
		cache := UnconfinedCache(t.TempDir(), "", nil)
		var err error
		for name, idle := range map[string]time.Duration{"linked": 90 * day, "today": time.Hour, "days": 2 * day, "week": 7 * day, "old": 40 * day} {
			dir := filepath.Join(cache.packages(), "host/space", name, "1.0.0", platform)
			err = errors.Join(err, os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, "provider"), make([]byte, 10), 0o600),
				os.Chtimes(dir, time.Time{}, time.Now().Add(-idle)))
		}
		cache.Touch([]string{"host/space/linked/1.0.0/" + platform})
		cache.evict(maxBytes)
		left := Installed(cache.packages())
		for i, path := range left {
			left[i] = filepath.Base(filepath.Dir(filepath.Dir(path)))
		}
		if err != nil || !slices.Equal(left, want) {
			t.Errorf("with room for %d bytes, %v are left (error %v); want %v", maxBytes, left, err, want)
		}
	}
}
