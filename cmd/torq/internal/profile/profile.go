// Package profile keeps what `torq login` saves: in $TORQ_HOME if that is set, and otherwise in the user's configuration directory.
package profile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"
)

// Profile is a server and how to use it. The zero value is none.
type Profile struct {
	// URL may list several servers of one database, with commas.
	URL   string `json:"url"`
	Token string `json:"token"`
	Space string `json:"space"`
	// CACert holds further roots to trust, in PEM.
	CACert string `json:"ca_cert,omitempty"`
	// InsecureHTTP allows the token to go over plain HTTP beyond loopback.
	InsecureHTTP bool `json:"insecure_http,omitempty"`
}

// URLs splits a list of servers.
func URLs(list string) []string {
	var urls []string
	for url := range strings.SplitSeq(list, ",") {
		if url = strings.TrimRight(strings.TrimSpace(url), "/"); url != "" {
			urls = append(urls, url)
		}
	}
	return urls
}

// For returns the profile if the URL is one of its own, and otherwise none.
func (p Profile) For(url string) Profile {
	if slices.Contains(URLs(p.URL), url) {
		return p
	}
	return Profile{}
}

// Path is where the profile is, or would be.
func Path() (path string, err error) {
	dir := os.Getenv("TORQ_HOME")
	if dir == "" {
		dir, err = UserDir()
	}
	return filepath.Join(dir, "profile.json"), err
}

// UserDir holds the profile when TORQ_HOME is not set.
func UserDir() (string, error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("find a folder for the profile: %w", err)
	}
	return filepath.Join(dir, "torq"), nil
}

// Load returns the saved profile, if there is one.
func Load() (saved Profile, err error) {
	path, noDir := Path()
	if noDir != nil {
		return saved, nil //nolint:nilerr // with no folder, none was saved
	}
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &saved)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		return Profile{}, fmt.Errorf("read the profile %s: %w; `torq logout` removes it", path, err)
	}
	return saved, nil
}

// Save replaces the saved profile with one that only the user can read.
func (p Profile) Save() error {
	path, err := Path()
	if err != nil {
		return err
	}
	text, err := json.MarshalIndent(p, "", "  ")
	dir := filepath.Dir(path)
	if err = errors.Join(err, os.MkdirAll(dir, 0o700)); err == nil {
		err = renameio.WriteFile(path, append(text, '\n'), 0o600, renameio.WithTempDir(dir), renameio.WithStaticPermissions(0o600))
	}
	if err != nil {
		return fmt.Errorf("save the profile: %w", err)
	}
	return nil
}

// Remove removes the saved profile, if there is one.
func Remove() error {
	path, err := Path()
	if err != nil {
		return err
	}
	return os.RemoveAll(path)
}
