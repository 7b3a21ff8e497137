package providerhost

import (
	"bytes"
	"context"
	"io"
	"os/exec"
	"sync"
	"syscall"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/torq-env/torq/grain/internal/process"
)

// handshake is how a provider knows that Terraform started it.
var handshake = goplugin.HandshakeConfig{
	MagicCookieKey: "TF_PLUGIN_MAGIC_COOKIE", MagicCookieValue: "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
}

// plugin is one process of a provider.
type plugin struct {
	client *goplugin.Client
	kill   context.CancelFunc
	panic  panicTrace
	// ready is closed once conn or err is set.
	ready chan struct{}
	conn  *grpc.ClientConn
	err   error
}

type launch struct {
	executable string
	environ    process.Environ
	// group is the process group to join, or 0 to lead one.
	group int
	// socketDir is private, so a provider that listens there needs no TLS, whose key dominates a small one's start.
	socketDir string
	useTLS    bool
	// askSchema is for a provider that works only after it has been asked for its schema.
	askSchema bool
}

// start does not wait for the process.
func (l launch) start(ctx context.Context) *plugin {
	p := &plugin{ready: make(chan struct{})}
	ctx, p.kill = context.WithCancel(ctx)
	cmd := exec.CommandContext(ctx, l.executable)
	cmd.Env, cmd.SysProcAttr = l.environ.With(process.Environ{goplugin.EnvUnixSocketDir: l.socketDir}).List(), process.OwnGroup(syscall.SIGTERM)
	cmd.SysProcAttr.Pgid = l.group
	p.client = goplugin.NewClient(&goplugin.ClientConfig{
		HandshakeConfig: handshake, VersionedPlugins: map[int]goplugin.PluginSet{5: {}, 6: {}},
		AllowedProtocols: []goplugin.Protocol{goplugin.ProtocolGRPC}, AutoMTLS: l.useTLS,
		Cmd: cmd, SkipHostEnv: true, Stderr: &p.panic, Logger: hclog.New(&hclog.LoggerOptions{Level: hclog.Off, Output: io.Discard}),
	})
	go func() {
		defer close(p.ready)
		var connected goplugin.ClientProtocol
		if connected, p.err = p.client.Client(); p.err != nil {
			return
		}
		p.conn = connected.(*goplugin.GRPCClient).Conn
		if l.askSchema {
			_, p.err = p.ask(ctx, p.protocol().schema)
		}
	}()
	return p
}

func (p *plugin) protocol() protocol { return protocols[p.client.NegotiatedVersion()] }

// ask makes a call that takes no argument.
func (p *plugin) ask(ctx context.Context, name string) ([]byte, error) {
	var response message
	err := p.conn.Invoke(ctx, p.protocol().service+name, &message{}, &response)
	return response.ProtoReflect().GetUnknown(), err
}

func (p *plugin) forward(call grpc.ServerStream, method string) error {
	select {
	case <-p.ready:
	case <-call.Context().Done():
		return call.Context().Err()
	}
	if p.err != nil {
		return status.Errorf(codes.Unknown, "the provider did not start: %v", p.err)
	}
	return relay(call, p.conn, method)
}

// stop lets a process that has started exit by itself, as Terraform does.
func (p *plugin) stop() {
	select {
	case <-p.ready:
	default:
		p.kill()
		<-p.ready
	}
	p.client.Kill()
}

// maxTraceLines is what Terraform keeps of a panic.
const maxTraceLines = 101

// panicTrace keeps a provider's stderr from its panic on. go-plugin writes each line and its newline separately.
type panicTrace struct {
	mu   sync.Mutex
	text []byte
}

func (t *panicTrace) Write(line []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	begins := bytes.HasPrefix(line, []byte("panic: ")) || bytes.HasPrefix(line, []byte("fatal error: "))
	if (begins || t.text != nil) && bytes.Count(t.text, []byte("\n")) < maxTraceLines {
		t.text = append(t.text, line...)
	}
	return len(line), nil
}

func (t *panicTrace) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.text)
}
