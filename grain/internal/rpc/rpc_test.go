package rpc

import (
	"context"
	"errors"
	"net"
	"testing"
)

const (
	echo  Method[[]byte, []byte] = "echo"
	await Method[None, string]   = "await"
)

func connect(t *testing.T) (caller *Peer, hangUp func() error, began chan struct{}) {
	here, there := net.Pipe()
	caller, callee, began := New(here), New(there), make(chan struct{}, 1)
	echo.Handle(callee, func(_ context.Context, in []byte) ([]byte, error) { return in, nil })
	await.Handle(callee, func(ctx context.Context, _ None) (string, error) {
		began <- struct{}{}
		<-ctx.Done()
		return context.Cause(ctx).Error(), nil
	})
	go caller.Serve()
	go callee.Serve()
	t.Cleanup(func() { _ = here.Close() })
	return caller, there.Close, began
}

func TestBytesArriveAsTheyAre(t *testing.T) {
	caller, _, _ := connect(t)
	if got, err := echo.Call(t.Context(), caller, []byte("\xff")); err != nil || string(got) != "\xff" {
		t.Errorf("got %q, %v", got, err)
	}
	// A state that is nil is none.
	if got, err := echo.Call(t.Context(), caller, nil); err != nil || got != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAnInterruptedHandlerHearsWhyAndStillAnswers(t *testing.T) {
	caller, _, began := connect(t)
	ctx, interrupt := context.WithCancelCause(t.Context())
	go func() {
		<-began
		interrupt(errors.New("timed out"))
	}()
	for _, when := range []string{"during", "before"} {
		if got, err := await.Call(ctx, caller, None{}); err != nil || got != "timed out" {
			t.Errorf("%s the call: got %q, %v", when, got, err)
		}
	}
}

func TestACallEndsWithItsConnection(t *testing.T) {
	caller, hangUp, began := connect(t)
	go func() {
		<-began
		_ = hangUp()
	}()
	if _, err := await.Call(t.Context(), caller, None{}); !errors.Is(err, ErrClosed) {
		t.Errorf("got %v", err)
	}
}
