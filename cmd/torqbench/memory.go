package main

import (
	"os"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// peak is the most megabytes that this process's descendants used, with and without the server.
type peak struct{ with, without float64 }

// sampleDuring calls sample at an interval until work returns.
func sampleDuring(interval time.Duration, work func() error, sample func()) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	for tick := time.Tick(interval); ; {
		select {
		case <-tick:
			sample()
		case err := <-done:
			return err
		}
	}
}

// peakOfTree samples the memory of this process's descendants, except moto. It uses PSS, so a shared page counts once.
func peakOfTree(server int, work func() error) (most peak, err error) {
	err = sampleDuring(50*time.Millisecond, work, func() {
		children := map[int][]procfs.Proc{}
		all, _ := procfs.AllProcs()
		for _, process := range all {
			if stat, err := process.Stat(); err == nil && (stat.PPID != os.Getpid() || !strings.HasPrefix(stat.Comm, "python")) {
				children[stat.PPID] = append(children[stat.PPID], process)
			}
		}
		var now peak
		for _, child := range children[os.Getpid()] {
			size := megabytesOfTree(child, children)
			now.with += size
			if child.PID != server {
				now.without += size
			}
		}
		most = peak{max(most.with, now.with), max(most.without, now.without)}
	})
	return most, err
}

func megabytesOfTree(process procfs.Proc, children map[int][]procfs.Proc) float64 {
	memory, _ := process.ProcSMapsRollup()
	total := float64(memory.Pss) / 1e6
	for _, child := range children[process.PID] {
		total += megabytesOfTree(child, children)
	}
	return total
}

// statusOf is zero for a process that has exited.
func statusOf(pid int) (status procfs.ProcStatus) {
	if process, err := procfs.NewProc(pid); err == nil {
		status, _ = process.NewStatus()
	}
	return status
}

func peakResident(pid int) float64 { return float64(statusOf(pid).VmHWM) / 1e6 }
