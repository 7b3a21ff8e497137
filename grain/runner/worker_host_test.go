package runner

import (
	"context"
	"net"
	"slices"
	"testing"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/rpc"
	"github.com/torq-env/torq/grain/protocol"
	"github.com/torq-env/torq/grain/workspace"
)

type recordingHost struct {
	workspace.Host
	calls []string
}

func (h *recordingHost) Send(_ context.Context, exchange protocol.Exchange) error {
	h.calls = append(h.calls, exchange.Info().Name)
	return nil
}

func TestAWorkerCannotMakeTheCallsOfItsAgent(t *testing.T) {
	here, there := net.Pipe()
	defer here.Close()
	host, agent, worker := &recordingHost{}, rpc.New(here), agentHost{rpc.New(there)}
	(&hostServer{host: host}).serveHost(agent)
	go agent.Serve()
	go worker.peer.Serve()

	if err := protocol.BeginApply.Send(t.Context(), worker, grain.Intent{}); err != nil {
		t.Fatal(err)
	}
	_, claimErr := protocol.Claim.Ask(t.Context(), worker, protocol.ClaimRequest{})
	finishErr, stateErr := protocol.Finish.Send(t.Context(), worker, grain.Result{}), protocol.PutState.Send(t.Context(), worker, []byte("{}"))
	if claimErr == nil || finishErr == nil || stateErr == nil || !slices.Equal(host.calls, []string{"begin-apply"}) {
		t.Errorf("got the errors %v, %v and %v, and the server saw %q", claimErr, finishErr, stateErr, host.calls)
	}
}
