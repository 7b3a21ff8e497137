package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// peak is the most megabytes that this process's descendants had, with the server's part of them and without.
type peak struct{ with, without float64 }

// peakOfTree watches while work goes on. Memory is proportional, so a page that processes share counts once. moto is left out.
func peakOfTree(server int, work func() error) (most peak, err error) {
	done := make(chan error, 1)
	go func() { done <- work() }()
	for poll := time.Tick(50 * time.Millisecond); ; {
		select {
		case <-poll:
			var now peak
			for _, child := range childrenOf(os.Getpid()) {
				if name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", child)); strings.HasPrefix(string(name), "python") {
					continue
				}
				size := megabytesOfTree(child)
				if now.with += size; child != server {
					now.without += size
				}
			}
			most = peak{max(most.with, now.with), max(most.without, now.without)}
		case err := <-done:
			return most, err
		}
	}
}

func megabytesOfTree(pid int) float64 {
	total := megabytesIn(fmt.Sprintf("/proc/%d/smaps_rollup", pid), "Pss")
	for _, child := range childrenOf(pid) {
		total += megabytesOfTree(child)
	}
	return total
}

func megabytesIn(file, field string) float64 {
	size, _ := strconv.Atoi(strings.TrimSuffix(procField(file, field), " kB"))
	return float64(size) * 1024 / 1e6
}

func childrenOf(pid int) (children []int) {
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, file := range stats {
		text, _ := os.ReadFile(file)
		_, afterName, _ := strings.Cut(string(text), ") ")
		if fields := strings.Fields(afterName); len(fields) > 1 && fields[1] == strconv.Itoa(pid) {
			child, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			children = append(children, child)
		}
	}
	return children
}
