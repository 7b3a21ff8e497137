// Package agentapi serves the calls of package protocol to remote agents, over HTTP.
package agentapi

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/torq-env/torq/api/status"
	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/protocol"
)

// Prefix begins the paths of every version of the protocol.
const Prefix = "/agent/"

// callTimeout frees the connection of an agent that went silent. It allows for the largest transfer.
const callTimeout = 30 * time.Minute

type handler struct {
	engine  *engine.Engine
	version string
	log     *slog.Logger
}

// New returns the handler of all that is under Prefix.
func New(e *engine.Engine, version string, log *slog.Logger) http.Handler {
	return &handler{e, version, log}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set(protocol.VersionHeader, strconv.Itoa(protocol.Version))
	name, sameVersion := strings.CutPrefix(r.URL.Path, fmt.Sprintf("%sv%d/", Prefix, protocol.Version))
	if !sameVersion {
		http.Error(w, fmt.Sprintf("the server (torq %s) speaks version %d of the agent protocol, and this agent another; "+
			"run the same version of torq on both", h.version, protocol.Version), http.StatusUpgradeRequired)
		return
	}
	token, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	session, err := h.engine.Dispatch.Authenticate(r.Context(), token)
	if err != nil {
		h.fail(w, err)
		return
	}
	connection, deadline := http.NewResponseController(w), time.Now().Add(callTimeout)
	_, _ = connection.SetReadDeadline(deadline), connection.SetWriteDeadline(deadline)
	w.Header().Set("Content-Type", "application/octet-stream")
	if name == protocol.SnapshotCall {
		err = streamSnapshot(w, r, session)
	} else if newExchange := protocol.Calls[name]; newExchange != nil {
		err = serve(w, r, session, newExchange())
	} else {
		http.Error(w, "the agent protocol has no such call", http.StatusNotFound)
	}
	if err != nil {
		h.fail(w, err)
	}
}

func serve(w http.ResponseWriter, r *http.Request, server protocol.Server, exchange protocol.Exchange) error {
	limit := exchange.Info().Limit
	if r.ContentLength > limit {
		return &http.MaxBytesError{Limit: limit}
	} else if err := exchange.ReadRequest(http.MaxBytesReader(w, r.Body, limit)); err != nil {
		return err
	} else if err := exchange.Serve(r.Context(), server, r.Header.Get(protocol.LeaseHeader)); err != nil {
		return err
	}
	reply, err := exchange.EncodeReply()
	if err == nil {
		w.Header().Set(protocol.LengthHeader, strconv.Itoa(len(reply)))
		// The agent asks again for a reply that it did not get.
		_, _ = w.Write(reply)
	}
	return err
}

// streamSnapshot sends no length. The agent checks the digest, and so notices a snapshot that is cut short.
func streamSnapshot(w http.ResponseWriter, r *http.Request, server protocol.Server) error {
	var digest string
	if err := protocol.Read(http.MaxBytesReader(w, r.Body, protocol.MaxRequest), &digest); err != nil {
		return err
	}
	archive, err := server.Snapshot(r.Context(), r.Header.Get(protocol.LeaseHeader), digest)
	if err != nil {
		return err
	}
	defer archive.Close()
	_, err = io.Copy(w, archive)
	return err
}

// fail answers 409 and 410 for what is final. An agent repeats a call after any other status.
func (h *handler) fail(w http.ResponseWriter, err error) {
	code, message := status.Of(err)
	var refusal *grain.Refusal
	var tooLarge *http.MaxBytesError
	switch {
	case errors.As(err, &refusal):
		code, message = http.StatusConflict, refusal.Reason
	case errors.As(err, &tooLarge):
		code, message = http.StatusRequestEntityTooLarge, fmt.Sprintf("the request is over the limit of %d MiB", tooLarge.Limit>>20)
	case code == http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case code == http.StatusConflict:
		// A 409 makes the agent discard its result, so only a grain.Refusal may cause one.
		code = http.StatusInternalServerError
		fallthrough
	case status.IsServerFault(err):
		h.log.Error("an agent's call failed", "error", err)
	}
	http.Error(w, message, code)
}
