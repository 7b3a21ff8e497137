// Package tool finds or installs a version of a program that grains run, such as Terraform or Helm.
//
// [Cache.Ensure] first looks at what is installed, in the cache and on PATH, which takes no lock and no network.
// Failing that it takes the tool's file lock, looks again in case it waited for someone else's install, and asks each
// source in turn for its newest matching release. A release is fetched and verified in a staging folder, then renamed
// to DIR/NAME/VERSION, so a version's folder is either whole or absent. A request that prefers a tested version does
// all that for that version first.
package tool

import (
	"fmt"
	"time"
)

// The sources, as TORQ_TOOL_SOURCES spells them.
const (
	fromPath   = "path"
	fromConda  = "conda"
	fromVendor = "vendor"
)

// Tool is an installed version of a tool.
type Tool struct {
	Name    Name
	Version string // with no "v"
	Path    string // absolute; its base name is the binary's, such as terraform or tofu
	Source  string // where it came from: path, conda or vendor
}

type Request struct {
	Name Name
	// Constraints must all hold. Each is exact ("1.9.8", "v1.9.8") or a range as Terraform writes it (">= 1.5, < 2"),
	// or several of those joined by ||, of which one must hold. Blank ones are ignored; with none, any version will do.
	Constraints []string
	// PreferTested asks first for the newest of [Tested] that meets the constraints, even if that takes a
	// download and another version is installed. If it cannot be had, the request goes on without it.
	PreferTested bool
	// Environ gives the PATH, proxies, HOME and certificates for searching and downloading. Nil
	// means the process's own.
	Environ []string
	// Progress, if set, is called on Ensure's goroutine, a few times a second at most, and only
	// while something is being installed or waited for.
	Progress func(Progress)
}

// Progress is one report on an install.
type Progress struct {
	Name Name
	// Version and Source are empty while another caller's install is waited for.
	Version, Source string
	// Done and Total count a download's bytes. Each is zero where it is not known.
	Done, Total int64
}

// String describes the step in one line.
func (p Progress) String() string {
	switch {
	case p.Source == "":
		return fmt.Sprintf("waiting for another install of %s", p.Name)
	case p.Total > 0:
		return fmt.Sprintf("downloading %s %s: %d%% of %s", p.Name, p.Version, p.Done*100/p.Total, megabytes(p.Total))
	case p.Done > 0:
		return fmt.Sprintf("downloading %s %s: %s", p.Name, p.Version, megabytes(p.Done))
	}
	from := p.Name.facts().publisher
	if p.Source == fromConda {
		from = "conda-forge"
	}
	return fmt.Sprintf("installing %s %s from %s", p.Name, p.Version, from)
}

func megabytes(n int64) string { return fmt.Sprintf("%d MB", max(1, (n+500_000)/1_000_000)) }

// progressFunc receives a download's bytes so far, and their total or zero.
type progressFunc func(done, total int64)

func (r Request) report(p Progress) {
	if r.Progress != nil {
		r.Progress(p)
	}
}

// reportDownload returns a function that passes on a download's progress now and then, and its end.
func (r Request) reportDownload(p Progress) progressFunc {
	const interval = 300 * time.Millisecond
	last := time.Now()
	return func(done, total int64) {
		if done == total || time.Since(last) >= interval {
			last, p.Done, p.Total = time.Now(), done, total
			r.report(p)
		}
	}
}
