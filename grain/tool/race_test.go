package tool

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// TestMain lets the test binary act as another process that installs Terragrunt into a cache.
func TestMain(m *testing.M) {
	dir, url := os.Getenv("INSTALL_INTO"), os.Getenv("INSTALL_FROM")
	if dir == "" || url == "" {
		os.Exit(m.Run())
	}
	c, err := Open(dir, "vendor")
	if err != nil {
		panic(err)
	}
	c.sites = sitesAt(url, "")
	r := ask(Terragrunt)
	r.Progress = func(p Progress) { fmt.Println(p) }
	got, err := c.Ensure(context.Background(), r)
	if err != nil {
		panic(err)
	}
	fmt.Println(got.Path)
}

// startInstaller starts such a process, and waits until it has printed first.
func startInstaller(t *testing.T, s *site, c *Cache, first string) (*exec.Cmd, io.Reader) {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), self)
	cmd.Env, cmd.Stderr = append(os.Environ(), "INSTALL_INTO="+c.Dir(), "INSTALL_FROM="+s.URL), os.Stderr
	pipe, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	out := bufio.NewReader(pipe)
	if line, err := out.ReadString('\n'); !strings.HasPrefix(line, first) {
		t.Fatalf("it printed %q, %v; want %q", line, err, first)
	}
	return cmd, out
}

func TestTwoProcessesFetchOnce(t *testing.T) {
	s := newSite(t)
	r, c := s.publish(Terragrunt, "1.0.6"), s.cache("vendor")
	_, open := s.hold(r.asset)
	a, aOut := startInstaller(t, s, c, "installing terragrunt 1.0.6")
	b, bOut := startInstaller(t, s, c, "waiting")
	open()

	path := filepath.Join(c.Dir(), "terragrunt/1.0.6/terragrunt")
	for cmd, out := range map[*exec.Cmd]io.Reader{a: aOut, b: bOut} {
		rest, _ := io.ReadAll(out)
		if err := cmd.Wait(); err != nil || !strings.HasSuffix(string(rest), path+"\n") {
			t.Errorf("it printed %q, %v", rest, err)
		}
	}
	if got, _ := os.ReadFile(path); string(got) != binaryOf(Terragrunt, "1.0.6") || s.count(r.asset) != 1 {
		t.Errorf("%d downloads left %d bytes", s.count(r.asset), len(got))
	}
}

func TestInstallAfterAKilledOne(t *testing.T) {
	s := newSite(t)
	r, c := s.publish(Terragrunt, "1.0.6"), s.cache("vendor")
	arrived, open := s.hold(r.asset)
	cmd, _ := startInstaller(t, s, c, "installing")
	<-arrived
	must(t, cmd.Process.Kill())
	_ = cmd.Wait()
	open()
	if tools, err := c.Installed(nil); err != nil || len(tools) > 0 {
		t.Errorf("half an install shows as %v, %v", tools, err)
	}
	expectVersion(t, c, ask(Terragrunt), "1.0.6")
	expectContents(t, c.Dir(), "terragrunt")
}

func TestTwentyCallersFetchOnce(t *testing.T) {
	for _, damaged := range []bool{false, true} {
		s := newSite(t)
		r, c := s.publish(Terraform, "1.9.8"), s.cache("vendor")
		if damaged {
			s.put(r.asset, s.zip("terraform", []byte("other")))
		}
		_, open := s.hold(r.asset)
		var started, finished sync.WaitGroup
		for range 20 {
			started.Add(1)
			finished.Go(func() {
				request, start := ask(Terraform, "~> 1.9"), sync.OnceFunc(started.Done)
				defer start()
				request.Progress = func(Progress) { start() }
				got, err := c.Ensure(t.Context(), request)
				if damaged {
					expectError(t, err, "checksum mismatch")
				} else if err != nil || got.Version != "1.9.8" {
					t.Errorf("got %v, %v", got, err)
				}
			})
		}
		started.Wait()
		open()
		finished.Wait()
		if s.count(r.list) != 1 || s.count(r.asset) != 1 {
			t.Errorf("damaged %v: %d lists, %d downloads", damaged, s.count(r.list), s.count(r.asset))
		}
	}
}

func TestCancelEndsAWaitAndADownload(t *testing.T) {
	s := newSite(t)
	r, c := s.publish(OpenTofu, "1.9.1"), s.cache("vendor")
	arrived, _ := s.hold(r.asset)
	downloading, stopDownload := context.WithCancel(t.Context())
	result := make(chan error, 1)
	go func() {
		_, err := c.Ensure(downloading, ask(OpenTofu))
		result <- err
	}()
	<-arrived

	waiting, stopWait := context.WithCancel(t.Context())
	request := ask(OpenTofu)
	request.Progress = func(Progress) { stopWait() }
	if _, err := c.Ensure(waiting, request); !errors.Is(err, context.Canceled) {
		t.Errorf("the wait: %v", err)
	}
	stopDownload()
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("the download: %v", err)
	}
	expectContents(t, c.Dir())
}
