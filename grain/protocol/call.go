package protocol

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io"
	"strings"
)

type Info struct {
	Name string
	// Action completes the words "cannot ..." in an agent's log.
	Action string
	// Limit is the size of the largest request, in bytes.
	Limit int64
	// ByRun is true if a confined run may make the call.
	ByRun bool
}

const byRun, byAgent = true, false

// None stands for no request, or no reply.
type None struct{}

// Sender takes the calls about one run to its server.
type Sender interface {
	Send(ctx context.Context, exchange Exchange) error
}

// Query is a call that has a reply.
type Query[In, Out any] struct {
	Info
	serve func(Server, context.Context, string, In) (Out, error)
}

func (q Query[In, Out]) Ask(ctx context.Context, sender Sender, request In) (Out, error) {
	e := &exchange[In, Out]{query: q, request: request}
	if err := sender.Send(ctx, e); err != nil {
		return *new(Out), err
	}
	return e.reply, nil
}

// Download is a call that has only a reply.
type Download[Out any] struct{ Query[None, Out] }

func (d Download[Out]) Get(ctx context.Context, sender Sender) (Out, error) {
	return d.Ask(ctx, sender, None{})
}

// Report is a call that has no reply.
type Report[In any] struct{ Query[In, None] }

func (r Report[In]) Send(ctx context.Context, sender Sender, request In) error {
	_, err := r.Ask(ctx, sender, request)
	return err
}

// Calls makes, for each call's name, an empty exchange to read a request into.
var Calls = map[string]func() Exchange{}

func query[In, Out any](info Info, serve func(Server, context.Context, string, In) (Out, error)) Query[In, Out] {
	q := Query[In, Out]{info, serve}
	Calls[info.Name] = func() Exchange { return &exchange[In, Out]{query: q} }
	return q
}

func download[Out any](info Info, serve func(Server, context.Context, string) (Out, error)) Download[Out] {
	return Download[Out]{query(info, func(s Server, ctx context.Context, token string, _ None) (Out, error) {
		return serve(s, ctx, token)
	})}
}

func report[In any](info Info, serve func(Server, context.Context, string, In) error) Report[In] {
	return Report[In]{query(info, func(s Server, ctx context.Context, token string, request In) (None, error) {
		return None{}, serve(s, ctx, token, request)
	})}
}

// Exchange is one request, and then its reply. A transport encodes each at one end, and decodes it at the other.
type Exchange interface {
	Info() Info
	// Serve passes the request to the server, and keeps the reply.
	Serve(ctx context.Context, server Server, token string) error
	EncodeRequest() ([]byte, error)
	DecodeRequest(body []byte) error
	// ReadRequest is DecodeRequest for a stream, which an Upload goes on to read from, once.
	ReadRequest(body io.Reader) error
	EncodeReply() ([]byte, error)
	DecodeReply(body []byte) error
}

type exchange[In, Out any] struct {
	query   Query[In, Out]
	request In
	reply   Out
}

func (e *exchange[In, Out]) Info() Info                       { return e.query.Info }
func (e *exchange[In, Out]) EncodeRequest() ([]byte, error)   { return Encode(e.request) }
func (e *exchange[In, Out]) EncodeReply() ([]byte, error)     { return Encode(e.reply) }
func (e *exchange[In, Out]) DecodeRequest(body []byte) error  { return Decode(body, &e.request) }
func (e *exchange[In, Out]) ReadRequest(body io.Reader) error { return Read(body, &e.request) }

func (e *exchange[In, Out]) Serve(ctx context.Context, server Server, token string) (err error) {
	e.reply, err = e.query.serve(server, ctx, token, e.request)
	return err
}

// DecodeReply reads an empty body as the zero value, which is how a server may say that it has no run.
func (e *exchange[In, Out]) DecodeReply(body []byte) error {
	if len(body) == 0 {
		return nil
	}
	return Decode(body, &e.reply)
}

// ErrUnreadable never quotes the message, which holds secrets.
var ErrUnreadable = errors.New("the message is cut short, or is not what this call takes")

// Encode writes bytes as they are, an Upload as its digest and then its archive, and anything else as JSON.
func Encode[T any](message T) ([]byte, error) {
	switch message := any(message).(type) {
	case None:
		return nil, nil
	case []byte:
		return message, nil
	case Upload:
		return io.ReadAll(io.MultiReader(strings.NewReader(message.Digest), message.Open()))
	}
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	// A value's JSON may reach a script as text, so it keeps its spelling.
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(message)
	return body.Bytes(), err
}

func Decode[T any](body []byte, message *T) error {
	switch message := any(message).(type) {
	case *None:
	case *[]byte:
		*message = body
	case *Upload:
		if len(body) < digestSize {
			return ErrUnreadable
		}
		*message = Upload{string(body[:digestSize]), func() io.Reader { return bytes.NewReader(body[digestSize:]) }}
	default:
		if json.Unmarshal(body, message) != nil {
			return ErrUnreadable
		}
	}
	return nil
}

const digestSize = 2 * sha256.Size

// Read is Decode for a stream. It leaves an Upload's archive in the stream, and so out of memory.
func Read[T any](stream io.Reader, message *T) error {
	upload, isUpload := any(message).(*Upload)
	start := stream
	if isUpload {
		start = io.LimitReader(stream, digestSize)
	}
	body, err := io.ReadAll(start)
	if err != nil {
		return errors.Join(ErrUnreadable, err)
	}
	err = Decode(body, message)
	if isUpload {
		upload.Open = func() io.Reader { return stream }
	}
	return err
}
