// Package agentapi serves the protocol of remote agents: a POST to /agent/vN/CALL for each call of an
// engine.AgentSession. docs/agents.md describes it.
//
// Every reply carries the header Torq-Protocol, so that an agent can tell it from a proxy's.
package agentapi

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/grain"
)

// Prefix begins the paths of every version of the protocol.
const Prefix = "/agent/"

const (
	protocolHeader = "Torq-Protocol"
	leaseHeader    = "Torq-Lease"
	// lengthHeader outlasts a proxy that recodes the reply, and so might hide that it was cut short.
	lengthHeader = "Torq-Length"
	// slowestCall frees the connection of an agent that went silent. It is time for the largest transfer.
	slowestCall = 30 * time.Minute
)

type handler struct {
	engine  *engine.Engine
	version string
	log     *slog.Logger
}

// New returns the handler of all that is under Prefix.
func New(environments *engine.Engine, version string, log *slog.Logger) http.Handler {
	return &handler{environments, version, log}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set(protocolHeader, strconv.Itoa(grain.Protocol))
	name, understood := strings.CutPrefix(r.URL.Path, fmt.Sprintf("%sv%d/", Prefix, grain.Protocol))
	if !understood {
		http.Error(w, fmt.Sprintf("the server (torq %s) speaks version %d of the agent protocol, and this agent another; "+
			"run the same version of torq on both", h.version, grain.Protocol), http.StatusUpgradeRequired)
		return
	}
	token, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	session, err := h.engine.AuthenticateAgent(r.Context(), token)
	if err != nil {
		h.fail(w, err)
		return
	}
	serve, known := calls[name]
	if !known {
		http.Error(w, "the agent protocol has no such call", http.StatusNotFound)
		return
	}
	connection, deadline := http.NewResponseController(w), time.Now().Add(slowestCall)
	_, _ = connection.SetReadDeadline(deadline), connection.SetWriteDeadline(deadline)
	if err := serve(call{session, r.Header.Get(leaseHeader), w, r}); err != nil {
		h.fail(w, err)
	}
}

// fail answers 409 and 410 for what is final. An agent repeats a call after any other status.
func (h *handler) fail(w http.ResponseWriter, err error) {
	var refusal *grain.Refusal
	var tooLarge *http.MaxBytesError
	switch {
	case errors.As(err, &refusal):
		http.Error(w, refusal.Reason, http.StatusConflict)
	case errors.Is(err, grain.ErrLeaseUnknown):
		http.Error(w, grain.ErrLeaseUnknown.Error(), http.StatusGone)
	case errors.Is(err, grain.ErrLeaseGone):
		http.Error(w, grain.ErrLeaseGone.Error(), http.StatusGone)
	case errors.Is(err, engine.ErrUnknownCaller):
		w.Header().Set("WWW-Authenticate", "Bearer")
		http.Error(w, err.Error(), http.StatusUnauthorized)
	case errors.As(err, &tooLarge):
		http.Error(w, fmt.Sprintf("the request is over the limit of %d MiB", tooLarge.Limit>>20), http.StatusRequestEntityTooLarge)
	case errors.Is(err, errUnreadable):
		http.Error(w, err.Error(), http.StatusBadRequest)
	case errors.Is(err, context.Canceled):
		http.Error(w, "the server is stopping", http.StatusServiceUnavailable)
	case errors.Is(err, engine.ErrUnavailable):
		h.log.Error("an agent's call failed", "error", err)
		http.Error(w, engine.DescribeUnavailable(err), http.StatusServiceUnavailable)
	default:
		h.log.Error("an agent's call failed", "error", err)
		http.Error(w, "the server failed; its log says why", http.StatusInternalServerError)
	}
}
