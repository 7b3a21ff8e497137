package sandbox

import (
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// eachMeans gives a test a folder with private/key, cache/tool and open/file. These tests are what confines root, when root runs them.
func eachMeans(t *testing.T, test func(t *testing.T, s *Sandbox, dir string)) {
	for name, change := range map[string]func(*Means){
		"mounts":          func(m *Means) { m.Landlock = 0 },
		"Landlock":        func(m *Means) { m.Mounts = false },
		"oldest Landlock": func(m *Means) { *m = Means{Landlock: landlockTruncation} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			for _, file := range []string{"real/private/key", "cache/tool", "open/file"} {
				check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, file)), 0o700), os.WriteFile(filepath.Join(dir, file), []byte("text"), 0o600))
			}
			check(t, os.Mkdir(filepath.Join(dir, "links"), 0o700), os.Symlink("../real", filepath.Join(dir, "links", "home")))
			self, err := os.Executable()
			check(t, err)
			s, err := New(Config{Executable: self, Dir: filepath.Join(dir, "real", "private", "t"), Policy: func() Policy {
				return Policy{Hidden: []string{filepath.Join(dir, "links", "home", "private")}, Shown: []string{filepath.Join(dir, "cache")}}
			}})
			if check(t, err); !s.means.Mounts || !s.means.StopsSignals() {
				t.Fatalf("these tests need user namespaces and Linux 6.12 with Landlock, and have %s", s.means)
			}
			change(&s.means)
			test(t, s, dir)
		})
	}
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestHeavy_WhatACommandCanDo(t *testing.T) {
	eachMeans(t, func(t *testing.T, s *Sandbox, dir string) {
		for script, allowed := range map[string]bool{
			"cat cache/tool open/file && echo more >> open/file && mkdir open/new": true,
			`test "$LD_BIND_NOW" = 1`: true,
			"mkdir open/to && perl -e 'link q(open/file), q(open/to/file) or die $!'": true,
			"cat real/private/key":                                  false,
			"ls real/private | grep key":                            false,
			"echo > real/private/new":                               false,
			"echo >> cache/tool":                                    false,
			"perl -e 'truncate q(cache/tool), 0 or exit 1'":         false,
			"rm cache/tool":                                         false,
			"mv real moved":                                         false,
			"rm links/home":                                         false,
			"mv links moved":                                        false,
			"umount -l real/private && cat real/private/key":        false,
			"mount -o remount,bind,rw cache && echo >> cache/tool":  false,
			"cat /proc/$PPID/environ":                               false,
			"cat /proc/$PPID/root$PWD/real/private/key":             false,
			"grep -E '^CapEff:.*[2367abef].{5}$' /proc/self/status": false, // CAP_SYS_ADMIN
			"test -w /proc/sys/kernel/core_pattern && (: >> /proc/sys/kernel/core_pattern)": false,
		} {
			cmd := exec.Command("/bin/sh", "-c", script)
			cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin", "LD_BIND_NOW=1"}
			s.Confine(cmd)
			if said, err := cmd.CombinedOutput(); (err == nil) != allowed || strings.Contains(string(said), helperName) {
				t.Errorf("%s: %v: %s", script, err, said)
			}
		}
	})
}

func TestHeavy_AKeeperServesOnlyWhoeverHasItsKey(t *testing.T) {
	eachMeans(t, func(t *testing.T, s *Sandbox, dir string) {
		room, err := s.Open(filepath.Join(dir, "open"))
		stdin, hold, stdinErr := os.Pipe()
		said, stderr, stderrErr := os.Pipe()
		check(t, err, stdinErr, stderrErr, room.Start("/bin/sh", []string{"sh", "-c", "cat; echo first"}, nil, stdin, stderr))

		socket := room.keeper()
		conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Net: "unix", Name: socket})
		check(t, err)
		if callKeeper(conn, filepath.Join(dir, "keyless"), launch{Path: "/bin/sh", Args: []string{"sh", "-c", "echo stranger"}}, stdin, stderr) == nil {
			t.Error("a caller without the key was served")
		}
		check(t, hold.Close(), stdin.Close(), stderr.Close())
		if text, err := io.ReadAll(said); err != nil || string(text) != "first\n" {
			t.Errorf("got %q, %v", text, err)
		}
		check(t, said.Close(), room.Close())
	})
}

func TestASecondMountOfAFolderIsAnAlias(t *testing.T) {
	dir := t.TempDir()
	// A link plays the second mount: only the table says that it is one.
	check(t, os.MkdirAll(filepath.Join(dir, "disk", "torq"), 0o700), os.Symlink("disk", filepath.Join(dir, "again")), os.MkdirAll(filepath.Join(dir, "other", "torq"), 0o700))
	table := mountTable{{"8:1", "/", "/"}, {"8:1", dir + "/disk", dir + "/again"}, {"8:1", dir + "/disk", dir + "/other"}}
	if got := table.aliases(dir + "/disk/torq"); len(got) != 2 || got[1] != dir+"/again/torq" {
		t.Errorf("got %q", got)
	}
}
