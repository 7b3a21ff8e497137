package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/protocol"
)

const (
	requests     = 2000
	environments = "/api/v1/spaces/default/environments"
	idleFor      = 20 * time.Second
)

// load is how a server behaves with a number of records.
type load struct {
	times              map[string]series
	idleCPU, megabytes float64
}

func (b *bench) records(ctx context.Context) error {
	var empty float64
	err := b.withServer(ctx, "", func(s *server) error {
		time.Sleep(idleFor / 4)
		empty = s.megabytes()
		return nil
	})
	few, fewErr := b.measureLoad(ctx, 1000)
	many, manyErr := b.measureLoad(ctx, 10_000)
	if err := errors.Join(err, fewErr, manyErr); err != nil {
		return err
	}
	heading("p99 of %d requests, with 10,000 live environments and 100,000 ended, against a tenth of each", requests)
	for _, name := range []string{"list", "get", "claim"} {
		slow, fast := many.times[name].percentile(99), few.times[name].percentile(99)
		result := verdict(ratio(slow, fast), 2)
		if slow < 10*time.Millisecond {
			result = "under 10 ms"
		}
		line(name, "%s against %s: %s", short(slow), short(fast), result)
	}
	heading("The server itself")
	line("idle, empty", "MB %s", verdict(empty, 80))
	line("10,000 live", "MB at most %s", verdict(many.megabytes, 300))
	line("idle with them", "%% of a core %s", verdict(many.idleCPU, 3))
	return nil
}

func (b *bench) measureLoad(ctx context.Context, live int) (l load, err error) {
	home, ids, err := b.seed(ctx, live)
	if err != nil {
		return l, err
	}
	err = b.withServer(ctx, home, func(s *server) (err error) {
		l.megabytes, err = s.peakDuring(func() error {
			if err := s.awaitIdle(ctx); err != nil {
				return err
			}
			before := s.cpu()
			time.Sleep(idleFor)
			l.idleCPU = 100 * ratio(s.cpu()-before, idleFor)
			l.times, err = s.timeRequests(ctx, ids)
			return err
		})
		return err
	}, "--no-agent")
	return l, err
}

func (s *server) timeRequests(ctx context.Context, ids []string) (map[string]series, error) {
	agentToken, err := s.queueRuns(ctx)
	times := map[string]series{}
	timeOne := func(name, method, path, token, body string) (reply []byte) {
		start := time.Now()
		if err == nil {
			reply, err = s.call(ctx, method, path, token, body)
		}
		times[name] = append(times[name], time.Since(start))
		return reply
	}
	for i := 0; i < requests && err == nil; i++ {
		timeOne("list", http.MethodGet, environments+"?cursor="+ids[len(ids)-1-i%(len(ids)/2)], s.address.Token, "")
		timeOne("get", http.MethodGet, environments+"/"+ids[i*7%len(ids)], s.address.Token, "")
	}
	for i := 0; i < requests && err == nil; i++ {
		var lease grain.Lease
		reply := timeOne("claim", http.MethodPost, agentPath("claim"), agentToken, fmt.Sprintf(`{"process":"bench","request_id":%q}`, rand.Text()))
		if err == nil && (json.Unmarshal(reply, &lease) != nil || lease.Token == "") {
			err = errors.New("a claim got no run")
		}
	}
	return times, err
}

func agentPath(call string) string { return fmt.Sprintf("/agent/v%d/%s", protocol.Version, call) }

// queueRuns queues a run for each claim, and returns the token of an agent that may take them.
func (s *server) queueRuns(ctx context.Context) (string, error) {
	made, err := s.CreateAgent(ctx, wire.AgentRequest{Name: "bench"})
	if err != nil {
		return "", err
	}
	_, announceErr := s.call(ctx, http.MethodPost, agentPath("announce"), made.Token, `{"process":"bench","agent":"bench","max_runs":10000}`)
	const each = 5
	dir, err := s.bench.newFolder(map[string]string{blueprintFile: shellMatrix(each)})
	if err := errors.Join(announceErr, err); err != nil {
		return "", err
	}
	return made.Token, inParallel(2, requests/each, func(int) error {
		return errOf(s.torq(ctx, dir, "env", "start", blueprintFile, "--detach"))
	})
}

func (s *server) call(ctx context.Context, method, path, token, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.address.URL+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answered %s: %s", path, response.Status, reply)
	}
	return reply, err
}
