package tool

import (
	"fmt"
	"time"
)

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
	from := p.Source
	switch {
	case from == fromConda:
		from = "conda-forge"
	case from == fromVendor && p.Name == Terraform:
		from = "HashiCorp"
	case from == fromVendor:
		from = "GitHub"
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
