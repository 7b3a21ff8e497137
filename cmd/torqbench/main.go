// Torqbench measures torq: against bare Terragrunt on the same work, and under load. `make bench` runs it.
//
// It needs Linux, git and micromamba, and a machine that does nothing else.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"strings"
	"syscall"
)

var benchmarks = []struct {
	name    string
	measure func(*bench, context.Context) error
}{
	{"aws-chain", (*bench).awsChain},
	{"aws-layers", (*bench).awsLayers},
	{"aws-tree", (*bench).awsTree},
	{"aws-memory", (*bench).awsMemory},
	{"chain", (*bench).chain},
	{"layers", (*bench).layers},
	{"tree", (*bench).tree},
	{"growth", (*bench).growth},
	{"handoff", (*bench).handoff},
	{"repository", (*bench).repository},
	{"size", (*bench).size},
	{"secrets", (*bench).secrets},
	{"churn-sqlite", (*bench).churnOnSQLite},
	{"churn-postgres", (*bench).churnOnPostgres},
	{"records", (*bench).records},
	{"followers", (*bench).followers},
	{"catalog", (*bench).catalog},
	{"lists", (*bench).lists},
}

func main() {
	b := &bench{}
	var names []string
	for _, benchmark := range benchmarks {
		names = append(names, benchmark.name)
	}
	only := regexp.MustCompile("")
	flag.Func("only", "a `pattern` for the benchmarks to run, of: "+strings.Join(names, ", "), func(text string) (err error) {
		only, err = regexp.Compile(text)
		return err
	})
	flag.StringVar(&b.torq, "torq", "./torq", "the `binary` to measure")
	flag.IntVar(&b.runs, "runs", 3, "how often to repeat what takes seconds")
	flag.IntVar(&b.peers, "peers", 3, "in how many of its three set-ups to time Terragrunt")
	flag.IntVar(&b.environments, "environments", 1000, "how many the churn launches and ends")
	flag.BoolVar(&b.sandbox, "sandbox", false, "confine the runs, as a team's server does and the local one does not")
	flag.StringVar(&b.profile, "cpuprofile", "", "write a CPU profile of the churn to this `file`")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := b.run(ctx, only)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "torqbench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(ctx context.Context, only *regexp.Regexp) (err error) {
	if b.runs < 1 || b.environments < 1 {
		return errors.New("-runs and -environments must be 1 or more")
	} else if b.peers < 0 || b.peers > 3 {
		return errors.New("-peers must be from 0 to 3")
	}
	if b.dir, err = os.MkdirTemp("", "torqbench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if err := b.prepare(ctx); err != nil {
		return err
	}
	cpuinfo, _ := os.ReadFile("/proc/cpuinfo")
	_, model, _ := strings.Cut(string(cpuinfo), "model name\t: ")
	model, _, _ = strings.Cut(model, "\n")
	fmt.Printf("%d cores of %s; Terragrunt %s, Terraform %s. Medians, with the least and the most.\n",
		runtime.NumCPU(), model, terragruntVersion, terraformVersion)
	for _, benchmark := range benchmarks {
		if !only.MatchString(benchmark.name) {
			continue
		}
		if err := benchmark.measure(b, ctx); err != nil {
			return fmt.Errorf("%s: %w", benchmark.name, err)
		}
	}
	return nil
}
