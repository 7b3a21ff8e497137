package main

import (
	"fmt"
	"slices"
	"time"
)

// series is the times of repeated work.
type series []time.Duration

func (s series) percentile(p int) time.Duration { return slices.Sorted(slices.Values(s))[len(s)*p/100] }
func (s series) median() time.Duration          { return s.percentile(50) }

func (s series) String() string {
	return fmt.Sprintf("%s (%s to %s)", short(s.median()), short(slices.Min(s)), short(slices.Max(s)))
}

func short(d time.Duration) string {
	if d.Abs() < time.Second {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

// costs is the wall and CPU times of repeated work.
type costs struct{ wall, cpu series }

func (c *costs) add(one cost, err error) error {
	c.wall, c.cpu = append(c.wall, one.wall), append(c.cpu, one.cpu)
	return err
}

func (c costs) String() string { return fmt.Sprintf("wall %-34s CPU %s", c.wall, c.cpu) }

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }

func heading(format string, args ...any) { fmt.Printf("\n"+format+"\n", args...) }

func line(label, format string, args ...any) {
	fmt.Printf("  %-16s%s\n", label, fmt.Sprintf(format, args...))
}

// verdict formats a figure, and whether it is within its limit.
func verdict(figure, limit float64) string {
	if figure > limit {
		return fmt.Sprintf("%.2f, which MISSES %g", figure, limit)
	}
	return fmt.Sprintf("%.2f, within %g", figure, limit)
}
