package runner

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"sync"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/runner/internal/rpc"
)

// A worker's [Host] is its agent's. This file has both ends of those calls.

const (
	callOpenSnapshot   rpc.Method[string, int]                        = "open snapshot"
	callReadSnapshot   rpc.Method[int, []byte]                        = "read snapshot"
	callState          rpc.Method[rpc.None, []byte]                   = "state"
	callPlanBundle     rpc.Method[rpc.None, []byte]                   = "plan bundle"
	callFiles          rpc.Method[string, []byte]                     = "files"
	callInheritance    rpc.Method[string, grain.Inheritance]          = "inheritance"
	callClaimState     rpc.Method[grain.StateClaim, rpc.None]         = "claim state"
	callClaimResources rpc.Method[grain.ResourceClaim, grain.Holders] = "claim resources"
	callKeepCode       rpc.Method[grain.Code, []string]               = "keep code"
	callPutSnapshot    rpc.Method[snapshot, rpc.None]                 = "put snapshot"
	callSavePlan       rpc.Method[grain.Plan, rpc.None]               = "save plan"
	callBeginApply     rpc.Method[grain.Intent, rpc.None]             = "begin apply"
	callWatchState     rpc.Method[[]string, rpc.None]                 = "watch state"
	callKeepState      rpc.Method[[]byte, rpc.None]                   = "keep state"
	callHoldLock       rpc.Method[grain.Lock, rpc.None]               = "hold lock"
	callProgress       rpc.Method[wholeProgress, rpc.None]            = "progress"
	callLog            rpc.Method[logText, rpc.None]                  = "log"
)

// snapshotPiece is how much of a snapshot one call carries.
const snapshotPiece = 256 << 10

type snapshot struct {
	Digest  string
	Archive []byte
}

// wholeProgress adds what a progress leaves out of its JSON.
type wholeProgress struct {
	Progress grain.Progress
	Aside    bool
}

// logText has bytes, which JSON leaves as they are.
type logText struct {
	Stream grain.Stream
	Text   []byte
}

// agentHost is the worker's end.
type agentHost struct{ peer *rpc.Peer }

func (h agentHost) Snapshot(ctx context.Context, digest string) (io.ReadCloser, error) {
	number, err := callOpenSnapshot.Call(ctx, h.peer, digest)
	if err != nil {
		return nil, err
	}
	return io.NopCloser(&snapshotReader{peer: h.peer, number: number}), nil
}

type snapshotReader struct {
	peer   *rpc.Peer
	number int
	piece  []byte
}

func (s *snapshotReader) Read(p []byte) (n int, err error) {
	if len(s.piece) == 0 {
		if s.piece, err = callReadSnapshot.Call(context.Background(), s.peer, s.number); err == nil && len(s.piece) == 0 {
			err = io.EOF
		}
	}
	n = copy(p, s.piece)
	s.piece = s.piece[n:]
	return n, err
}

func (h agentHost) State(ctx context.Context) ([]byte, error) {
	return callState.Call(ctx, h.peer, rpc.None{})
}

func (h agentHost) PlanBundle(ctx context.Context) ([]byte, error) {
	return callPlanBundle.Call(ctx, h.peer, rpc.None{})
}

func (h agentHost) Files(ctx context.Context, name string) ([]byte, error) {
	return callFiles.Call(ctx, h.peer, name)
}

func (h agentHost) Inheritance(ctx context.Context, lineage string) (grain.Inheritance, error) {
	return callInheritance.Call(ctx, h.peer, lineage)
}

func (h agentHost) ClaimState(ctx context.Context, claim grain.StateClaim) error {
	return tell(ctx, h.peer, callClaimState, claim)
}

func (h agentHost) ClaimResources(ctx context.Context, claim grain.ResourceClaim) (grain.Holders, error) {
	return callClaimResources.Call(ctx, h.peer, claim)
}

func (h agentHost) KeepCode(ctx context.Context, code grain.Code) ([]string, error) {
	return callKeepCode.Call(ctx, h.peer, code)
}

func (h agentHost) PutSnapshot(ctx context.Context, digest string, archive io.ReaderAt) error {
	whole, err := io.ReadAll(io.NewSectionReader(archive, 0, math.MaxInt64))
	if err != nil {
		return err
	}
	return tell(ctx, h.peer, callPutSnapshot, snapshot{digest, whole})
}

func (h agentHost) SavePlan(ctx context.Context, plan grain.Plan) error {
	return tell(ctx, h.peer, callSavePlan, plan)
}

func (h agentHost) BeginApply(ctx context.Context, intent grain.Intent) error {
	return tell(ctx, h.peer, callBeginApply, intent)
}

func (h agentHost) WatchState(files ...string) error {
	return tell(context.Background(), h.peer, callWatchState, files)
}

func (h agentHost) KeepState(state []byte) {
	_ = tell(context.Background(), h.peer, callKeepState, state)
}

func (h agentHost) HoldLock(lock grain.Lock) {
	_ = tell(context.Background(), h.peer, callHoldLock, lock)
}

func (h agentHost) Progress(progress grain.Progress) {
	_ = tell(context.Background(), h.peer, callProgress, wholeProgress{progress, progress.Aside})
}

func (h agentHost) Log(stream grain.Stream, text string) {
	_ = tell(context.Background(), h.peer, callLog, logText{stream, []byte(text)})
}

func tell[T any](ctx context.Context, peer *rpc.Peer, method rpc.Method[T, rpc.None], message T) error {
	_, err := method.Call(ctx, peer, message)
	return err
}

// hosting is the agent's end.
type hosting struct {
	host Host

	mu     sync.Mutex
	opened []io.ReadCloser
}

func (h *hosting) serveHost(peer *rpc.Peer) {
	callOpenSnapshot.Handle(peer, h.openSnapshot)
	callReadSnapshot.Handle(peer, h.readSnapshot)
	answers(h, peer, callState, func(host Host, ctx context.Context, _ rpc.None) ([]byte, error) { return host.State(ctx) })
	answers(h, peer, callPlanBundle, func(host Host, ctx context.Context, _ rpc.None) ([]byte, error) { return host.PlanBundle(ctx) })
	answers(h, peer, callFiles, Host.Files)
	answers(h, peer, callInheritance, Host.Inheritance)
	answers(h, peer, callClaimResources, Host.ClaimResources)
	answers(h, peer, callKeepCode, Host.KeepCode)
	obeys(h, peer, callClaimState, Host.ClaimState)
	obeys(h, peer, callSavePlan, Host.SavePlan)
	obeys(h, peer, callBeginApply, Host.BeginApply)
	obeys(h, peer, callPutSnapshot, func(host Host, ctx context.Context, s snapshot) error {
		return host.PutSnapshot(ctx, s.Digest, bytes.NewReader(s.Archive))
	})
	obeys(h, peer, callWatchState, func(host Host, _ context.Context, files []string) error { return host.WatchState(files...) })
	hears(h, peer, callKeepState, Host.KeepState)
	hears(h, peer, callHoldLock, Host.HoldLock)
	hears(h, peer, callLog, func(host Host, l logText) { host.Log(l.Stream, string(l.Text)) })
	hears(h, peer, callProgress, func(host Host, p wholeProgress) {
		p.Progress.Aside = p.Aside
		host.Progress(p.Progress)
	})
}

func answers[In, Out any](h *hosting, peer *rpc.Peer, method rpc.Method[In, Out], call func(Host, context.Context, In) (Out, error)) {
	method.Handle(peer, func(ctx context.Context, in In) (Out, error) { return call(h.host, ctx, in) })
}

func obeys[In any](h *hosting, peer *rpc.Peer, method rpc.Method[In, rpc.None], call func(Host, context.Context, In) error) {
	answers(h, peer, method, func(host Host, ctx context.Context, in In) (rpc.None, error) { return rpc.None{}, call(host, ctx, in) })
}

func hears[In any](h *hosting, peer *rpc.Peer, method rpc.Method[In, rpc.None], call func(Host, In)) {
	obeys(h, peer, method, func(host Host, _ context.Context, in In) error {
		call(host, in)
		return nil
	})
}

func (h *hosting) openSnapshot(ctx context.Context, digest string) (int, error) {
	// The archive is read after this call, and so must not end with it.
	lasting, interrupt := context.WithCancelCause(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, func() { interrupt(context.Cause(ctx)) })()
	archive, err := h.host.Snapshot(lasting, digest)
	if err != nil {
		return 0, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.opened = append(h.opened, archive)
	return len(h.opened) - 1, nil
}

// readSnapshot gives nothing at the end.
func (h *hosting) readSnapshot(_ context.Context, number int) ([]byte, error) {
	h.mu.Lock()
	opened := h.opened
	h.mu.Unlock()
	if number < 0 || number >= len(opened) {
		return nil, errors.New("no such snapshot is open")
	}
	return io.ReadAll(io.LimitReader(opened[number], snapshotPiece))
}

// closeSnapshots follows the last call.
func (h *hosting) closeSnapshots() {
	for _, archive := range h.opened {
		_ = archive.Close()
	}
}
