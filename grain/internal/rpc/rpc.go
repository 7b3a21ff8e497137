// Package rpc lets two processes call each other over one connection, with any number of calls at once.
//
// Cancelling a call's context cancels its handler's, with the text of the cause. The caller still waits for the reply,
// since an interrupted handler has a result too. Errors keep only their text.
package rpc

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/torq-env/torq/grain/protocol"
)

// ErrClosed is the error of a call whose connection has ended.
var ErrClosed = errors.New("the other process has gone")

// Method names a call, and fixes its types. Values travel as JSON, except []byte, which travels unchanged.
type Method[In, Out any] string

// None is for a call without an argument or a result.
type None struct{}

type kind int

const (
	request kind = iota
	cancel
	reply
)

type frame struct {
	Kind   kind
	ID     int
	Method string
	Body   []byte
	// Error is the handler's error in a reply, and otherwise the cause of the caller's cancelled context.
	Error string
}

// Peer is one end of a connection.
type Peer struct {
	conn     io.ReadWriteCloser
	handlers map[string]func(context.Context, []byte) ([]byte, error)
	gone     chan struct{}

	writing sync.Mutex
	encoder *gob.Encoder

	mu      sync.Mutex
	lastID  int
	waiting map[int]chan frame
	serving map[int]context.CancelCauseFunc
}

// New returns a peer. It receives neither calls nor replies until Serve is called.
func New(conn io.ReadWriteCloser) *Peer {
	return &Peer{
		conn: conn, encoder: gob.NewEncoder(conn), gone: make(chan struct{}),
		handlers: map[string]func(context.Context, []byte) ([]byte, error){},
		waiting:  map[int]chan frame{}, serving: map[int]context.CancelCauseFunc{},
	}
}

// Handle registers the method's handler. It must be called before Serve.
func (m Method[In, Out]) Handle(p *Peer, handle func(context.Context, In) (Out, error)) {
	p.handlers[string(m)] = func(ctx context.Context, body []byte) ([]byte, error) {
		var in In
		if err := protocol.Decode(body, &in); err != nil {
			return nil, err
		}
		out, err := handle(ctx, in)
		if err != nil {
			return nil, err
		}
		return protocol.Encode(out)
	}
}

// Call waits for the other end's answer, even after ctx has ended.
func (m Method[In, Out]) Call(ctx context.Context, p *Peer, in In) (out Out, err error) {
	body, err := protocol.Encode(in)
	if err == nil {
		body, err = p.call(ctx, string(m), body)
	}
	if err == nil {
		err = protocol.Decode(body, &out)
	}
	return out, err
}

func (p *Peer) call(ctx context.Context, method string, body []byte) ([]byte, error) {
	answer := make(chan frame, 1)
	p.mu.Lock()
	p.lastID++
	id := p.lastID
	p.waiting[id] = answer
	p.mu.Unlock()
	p.send(frame{Kind: request, ID: id, Method: method, Body: body, Error: textOf(context.Cause(ctx))})
	defer context.AfterFunc(ctx, func() { p.send(frame{Kind: cancel, ID: id, Error: textOf(context.Cause(ctx))}) })()
	var f frame
	select {
	case f = <-answer:
	case <-p.gone:
		if len(answer) == 0 {
			return nil, ErrClosed
		}
		f = <-answer
	}
	if f.Error != "" {
		return nil, errors.New(f.Error)
	}
	return f.Body, nil
}

func (p *Peer) send(f frame) {
	p.writing.Lock()
	defer p.writing.Unlock()
	if p.encoder.Encode(f) != nil {
		_ = p.conn.Close()
	}
}

// Serve reads until the connection ends, and then cancels the running handlers. wait waits for them.
func (p *Peer) Serve() (wait func()) {
	var handlers sync.WaitGroup
	ctx, end := context.WithCancelCause(context.Background())
	defer end(ErrClosed)
	defer close(p.gone)
	for decoder := gob.NewDecoder(p.conn); ; {
		var f frame
		if decoder.Decode(&f) != nil {
			return handlers.Wait
		}
		p.mu.Lock()
		if f.Kind == request {
			call, stop := context.WithCancelCause(ctx)
			p.serving[f.ID] = stop
			if f.Error != "" {
				stop(errors.New(f.Error))
			}
			handlers.Go(func() {
				defer stop(nil)
				p.answer(call, f)
			})
		} else if stop := p.serving[f.ID]; f.Kind == cancel && stop != nil {
			stop(errors.New(f.Error))
		} else if answer := p.waiting[f.ID]; f.Kind == reply && answer != nil {
			answer <- f
			delete(p.waiting, f.ID)
		}
		p.mu.Unlock()
	}
}

func (p *Peer) answer(ctx context.Context, f frame) {
	body, err := []byte(nil), fmt.Errorf("no such call: %q", f.Method)
	if handle := p.handlers[f.Method]; handle != nil {
		body, err = handle(ctx, f.Body)
	}
	p.mu.Lock()
	delete(p.serving, f.ID)
	p.mu.Unlock()
	p.send(frame{Kind: reply, ID: f.ID, Body: body, Error: textOf(err)})
}

// textOf is empty only for a nil error.
func textOf(err error) string {
	if err == nil {
		return ""
	}
	return cmp.Or(err.Error(), "it failed")
}

// Notify makes a call that has no result.
func Notify[In any](ctx context.Context, p *Peer, method Method[In, None], in In) error {
	_, err := method.Call(ctx, p, in)
	return err
}
