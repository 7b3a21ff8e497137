package agent

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/protocol"
	"github.com/torq-env/torq/grain/runner"
)

var errOutage = errors.New("the server is out of reach")

// fakeServer keeps what an agent sends. Its faults are set before the agent starts.
type fakeServer struct {
	// The embedded interface is nil. It stands for the calls that only a remote agent makes.
	protocol.Server
	// before may fail or delay a call, and after may lose its reply. tries counts calls of that name.
	before, after func(ctx context.Context, call string, tries int) error
	snapshot      []byte
	stored        []byte
	queue         chan grain.Lease
	cancel        chan struct{}

	mu      sync.Mutex
	tries   map[string]int
	claimed map[string]grain.Lease
	// handled lists the calls that arrived, in their order.
	handled []string
	states  [][]byte
	chunks  map[int]grain.LogChunk
	plan    grain.Plan
	result  *grain.Result
}

func newFakeServer() *fakeServer {
	sound := func(context.Context, string, int) error { return nil }
	return &fakeServer{
		before: sound, after: sound, queue: make(chan grain.Lease, 1), cancel: make(chan struct{}),
		tries: map[string]int{}, claimed: map[string]grain.Lease{}, chunks: map[int]grain.LogChunk{},
	}
}

// answer makes a call fail with err, unless that is nil.
func (s *fakeServer) answer(call string, err error) {
	s.before = func(_ context.Context, made string, _ int) error { return map[string]error{call: err}[made] }
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newAgent(t testing.TB, server *fakeServer) *Agent {
	return &Agent{Server: InProcess{Engine: server}, Runner: &runner.Runner{}, Dir: t.TempDir(), MaxRuns: 2, Log: slog.New(slog.DiscardHandler)}
}

// start runs the agent. stop interrupts it, and waits for it.
func start(t testing.TB, a *Agent) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := a.Run(ctx, ctx); err != nil {
			t.Error(err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// await polls. Its timeout only ends a test that has failed anyway.
func await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func awaitResultOnDisk(t *testing.T, a *Agent) {
	t.Helper()
	await(t, "the result on disk", func() bool {
		folder, err := openFolder(filepath.Join(a.Dir, "instance"))
		return err == nil && folder.Result != nil
	})
}

func (s *fakeServer) handle(ctx context.Context, call string, do func()) error {
	s.mu.Lock()
	s.tries[call]++
	tries := s.tries[call]
	s.mu.Unlock()
	if err := s.before(ctx, call, tries); err != nil {
		return err
	}
	s.mu.Lock()
	s.handled = append(s.handled, call)
	do()
	s.mu.Unlock()
	return s.after(ctx, call, tries)
}

func (s *fakeServer) Claim(ctx context.Context, requestID string) (grain.Lease, error) {
	s.mu.Lock()
	lease, repeated := s.claimed[requestID]
	s.mu.Unlock()
	if !repeated {
		select {
		case lease = <-s.queue:
		case <-ctx.Done():
			return lease, ctx.Err()
		}
		s.mu.Lock()
		s.claimed[requestID] = lease
		s.mu.Unlock()
	}
	return lease, s.handle(ctx, "Claim", func() {})
}

func (s *fakeServer) Renew(ctx context.Context, _ string) (grain.Orders, error) {
	if err := s.handle(ctx, "Renew", func() {}); err != nil {
		return grain.Orders{}, err
	}
	select {
	case <-s.cancel:
		return grain.Orders{Cancel: true}, nil
	case <-time.After(100 * time.Millisecond):
		return grain.Orders{}, nil
	case <-ctx.Done():
		return grain.Orders{}, ctx.Err()
	}
}

func (s *fakeServer) Snapshot(ctx context.Context, _, _ string) (io.ReadCloser, error) {
	return io.NopCloser(bytes.NewReader(s.snapshot)), s.handle(ctx, "Snapshot", func() {})
}

func (s *fakeServer) State(ctx context.Context, _ string) ([]byte, error) {
	return s.stored, s.handle(ctx, "State", func() {})
}

func (s *fakeServer) PlanBundle(context.Context, string) ([]byte, error) {
	return nil, grain.Refuse("no plan is approved")
}

func (s *fakeServer) Progress(ctx context.Context, _ string, _ grain.Progress) error {
	return s.handle(ctx, "Progress", func() {})
}

func (s *fakeServer) AppendLog(ctx context.Context, _ string, chunks []grain.LogChunk) error {
	return s.handle(ctx, "AppendLog", func() { s.keep(chunks) })
}

func (s *fakeServer) keep(chunks []grain.LogChunk) {
	for _, chunk := range chunks {
		if _, known := s.chunks[chunk.Seq]; !known {
			s.chunks[chunk.Seq] = chunk
		}
	}
}

func (s *fakeServer) ClaimState(ctx context.Context, _ string, _ grain.StateClaim) error {
	return s.handle(ctx, "ClaimState", func() {})
}

func (s *fakeServer) Files(context.Context, string, string) ([]byte, error) { return nil, nil }

func (s *fakeServer) Inheritance(context.Context, string, string) (grain.Inheritance, error) {
	return grain.Inheritance{}, nil
}

func (s *fakeServer) ClaimResources(context.Context, string, grain.ResourceClaim) (grain.Holders, error) {
	return nil, nil
}

func (s *fakeServer) KeepCode(context.Context, string, grain.Code) ([]string, error) { return nil, nil }

func (s *fakeServer) PutSnapshot(context.Context, string, string, io.Reader) error { return nil }

func (s *fakeServer) SavePlan(ctx context.Context, _ string, plan grain.Plan) error {
	return s.handle(ctx, "SavePlan", func() { s.plan = plan })
}

func (s *fakeServer) BeginApply(ctx context.Context, _ string, _ grain.Intent) error {
	return s.handle(ctx, "BeginApply", func() {})
}

func (s *fakeServer) PutState(ctx context.Context, _ string, state []byte) error {
	return s.handle(ctx, "PutState", func() { s.states = append(s.states, state) })
}

func (s *fakeServer) Finish(ctx context.Context, _ string, result grain.Result) error {
	return s.handle(ctx, "Finish", func() {
		s.keep(result.Log)
		result.Log, result.Progress = nil, nil
		s.result = &result
	})
}

func (s *fakeServer) awaitResult(t testing.TB) (result grain.Result) {
	t.Helper()
	await(t, "a result", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.result != nil {
			result = *s.result
		}
		return s.result != nil
	})
	return result
}

func (s *fakeServer) log() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var log strings.Builder
	for seq := range len(s.chunks) {
		log.WriteString(s.chunks[seq].Text)
	}
	return log.String()
}

// holds reports whether the newest state has a resource.
func (s *fakeServer) holds(address string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.states) == 0 {
		return false
	}
	state, _ := grain.ReadState(s.states[len(s.states)-1])
	return slices.Contains(state.Resources, address)
}
