package runner

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/rpc"
	"github.com/torq-env/torq/grain/protocol"
	"github.com/torq-env/torq/grain/workspace"
)

// A worker's workspace.Host forwards each call to its agent's. This file has both ends of those calls.

const (
	callOpenSnapshot rpc.Method[string, int]               = "open snapshot"
	callReadSnapshot rpc.Method[int, []byte]               = "read snapshot"
	callWatchState   rpc.Method[[]string, rpc.None]        = "watch state"
	callKeepState    rpc.Method[[]byte, rpc.None]          = "keep state"
	callHoldLock     rpc.Method[grain.Lock, rpc.None]      = "hold lock"
	callProgress     rpc.Method[progressMessage, rpc.None] = "progress"
	callLog          rpc.Method[logText, rpc.None]         = "log"
)

const snapshotPiece = 256 << 10

// progressMessage adds Aside, which the JSON of a Progress leaves out.
type progressMessage struct {
	Progress grain.Progress
	Aside    bool
}

// logText carries its text as bytes, since JSON would replace invalid UTF-8 in a string.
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

// encodedCall carries one of the protocol's calls.
type encodedCall = rpc.Method[[]byte, []byte]

func (h agentHost) Send(ctx context.Context, exchange protocol.Exchange) error {
	request, err := exchange.EncodeRequest()
	if err != nil {
		return err
	}
	reply, err := encodedCall(exchange.Info().Name).Call(ctx, h.peer, request)
	if err != nil {
		return err
	}
	return exchange.DecodeReply(reply)
}

func (h agentHost) WatchState(files ...string) error {
	return rpc.Notify(context.Background(), h.peer, callWatchState, files)
}

func (h agentHost) KeepState(state []byte) {
	_ = rpc.Notify(context.Background(), h.peer, callKeepState, state)
}

func (h agentHost) HoldLock(lock grain.Lock) {
	_ = rpc.Notify(context.Background(), h.peer, callHoldLock, lock)
}

func (h agentHost) Progress(progress grain.Progress) {
	_ = rpc.Notify(context.Background(), h.peer, callProgress, progressMessage{progress, progress.Aside})
}

func (h agentHost) Log(stream grain.Stream, text string) {
	_ = rpc.Notify(context.Background(), h.peer, callLog, logText{stream, []byte(text)})
}

// hostServer is the agent's end.
type hostServer struct {
	host workspace.Host

	mu     sync.Mutex
	opened []io.ReadCloser
}

func (h *hostServer) serveHost(peer *rpc.Peer) {
	for name, newExchange := range protocol.Calls {
		if newExchange().Info().ByRun {
			encodedCall(name).Handle(peer, func(ctx context.Context, request []byte) ([]byte, error) {
				return h.forward(ctx, newExchange(), request)
			})
		}
	}
	callOpenSnapshot.Handle(peer, h.openSnapshot)
	callReadSnapshot.Handle(peer, h.readSnapshot)
	callWatchState.Handle(peer, func(_ context.Context, files []string) (rpc.None, error) {
		return rpc.None{}, h.host.WatchState(files...)
	})
	onNotice(peer, callKeepState, h.host.KeepState)
	onNotice(peer, callHoldLock, h.host.HoldLock)
	onNotice(peer, callLog, func(l logText) { h.host.Log(l.Stream, string(l.Text)) })
	onNotice(peer, callProgress, func(p progressMessage) {
		p.Progress.Aside = p.Aside
		h.host.Progress(p.Progress)
	})
}

func (h *hostServer) forward(ctx context.Context, exchange protocol.Exchange, request []byte) ([]byte, error) {
	if err := exchange.DecodeRequest(request); err != nil {
		return nil, err
	} else if err := h.host.Send(ctx, exchange); err != nil {
		return nil, err
	}
	return exchange.EncodeReply()
}

// onNotice handles a call that has no reply, and cannot fail.
func onNotice[In any](peer *rpc.Peer, method rpc.Method[In, rpc.None], handle func(In)) {
	method.Handle(peer, func(_ context.Context, in In) (rpc.None, error) {
		handle(in)
		return rpc.None{}, nil
	})
}

func (h *hostServer) openSnapshot(ctx context.Context, digest string) (int, error) {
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

// readSnapshot returns the next piece of an open snapshot, which is empty at its end.
func (h *hostServer) readSnapshot(_ context.Context, number int) ([]byte, error) {
	h.mu.Lock()
	opened := h.opened
	h.mu.Unlock()
	if number < 0 || number >= len(opened) {
		return nil, errors.New("no such snapshot is open")
	}
	return io.ReadAll(io.LimitReader(opened[number], snapshotPiece))
}

// closeSnapshots follows the last call.
func (h *hostServer) closeSnapshots() {
	for _, archive := range h.opened {
		_ = archive.Close()
	}
}
