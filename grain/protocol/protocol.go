// Package protocol defines the calls that an agent makes to its server, once for all transports.
//
// [Server] is what the engine implements, and the variables below give each of its calls a name, a size limit and
// types. Sending one makes an [Exchange], which the built-in agent hands straight to the engine, a remote agent posts
// over HTTP, and a confined run passes to its agent over a socket. None of those needs to know the individual calls. To
// add a call, add a method to Server and a variable here.
//
// Every call may be repeated. One fails for good with a *grain.Refusal or grain.ErrLeaseGone, and any other error is
// worth another try.
package protocol

import (
	"context"
	"io"
	"time"

	"github.com/torq-env/torq/grain"
)

// Version must be the same on a server and its remote agents.
const Version = 2

// Over HTTP, a call is a POST to /agent/vVERSION/NAME with these headers.
const (
	// VersionHeader is on every reply, so that an agent can tell it from a proxy's.
	VersionHeader = "Torq-Protocol"
	LeaseHeader   = "Torq-Lease"
	// LengthHeader shows that a reply was cut short, even if a proxy has recoded it.
	LengthHeader = "Torq-Length"
)

// Server is the engine as one agent sees it. The token is that of a run's lease.
type Server interface {
	// Announce records that a process of a remote agent is online.
	Announce(ctx context.Context, presence grain.Presence) (grain.Welcome, error)
	// Poll leases a run to a process. The lease is zero if no run came before the timeout.
	Poll(ctx context.Context, process, requestID string, timeout time.Duration) (grain.Lease, error)
	// Renew extends a lease. It answers at once if the run is cancelled, and otherwise when the next renewal is due.
	Renew(ctx context.Context, token string) (grain.Orders, error)

	// Snapshot opens the archive of one of the run's sources.
	Snapshot(ctx context.Context, token, digest string) (io.ReadCloser, error)
	// State returns nil, and no error, only if there is no state.
	State(ctx context.Context, token string) ([]byte, error)
	// PlanBundle returns the bundle of the approved plan.
	PlanBundle(ctx context.Context, token string) ([]byte, error)
	// Files returns the archive of the files that a grain's applies have left, or nil.
	Files(ctx context.Context, token, grain string) ([]byte, error)
	// Inheritance returns what an earlier environment left with the state of this lineage.
	Inheritance(ctx context.Context, token, lineage string) (grain.Inheritance, error)

	Progress(ctx context.Context, token string, progress grain.Progress) error
	AppendLog(ctx context.Context, token string, chunks []grain.LogChunk) error
	// ClaimState is refused if the state is, or may be, somebody else's.
	ClaimState(ctx context.Context, token string, claim grain.StateClaim) error
	// ClaimResources returns those of a state's resources that were somebody else's first.
	ClaimResources(ctx context.Context, token string, claim grain.ResourceClaim) (grain.Holders, error)
	// KeepCode records the code only if the server has all of its snapshots, and otherwise names those to put first.
	KeepCode(ctx context.Context, token string, code grain.Code) (missing []string, err error)
	PutSnapshot(ctx context.Context, token, digest string, archive io.Reader) error
	SavePlan(ctx context.Context, token string, plan grain.Plan) error
	// BeginApply returns only once the server has durably recorded the intent.
	BeginApply(ctx context.Context, token string, intent grain.Intent) error
	// PutState keeps every state that it is given. It fails for good if it kept the state only as a recovery
	// version, and with grain.ErrLeaseUnknown if it could not keep it at all.
	PutState(ctx context.Context, token string, state []byte) error
	// Finish reports the result, and ends the lease.
	Finish(ctx context.Context, token string, result grain.Result) error
}

const (
	// MaxRequest is the size limit of most requests.
	MaxRequest = 16 << 20
	// MaxPoll is shorter than the time after which proxies cut a silent request.
	MaxPoll = 25 * time.Second
	// SnapshotCall is the name of Server.Snapshot, whose reply is streamed and so is no Exchange.
	SnapshotCall = "snapshot"
)

// The calls that a run makes, through its agent.
var (
	State          = download(Info{"state", "fetch a state", MaxRequest, byRun}, Server.State)
	PlanBundle     = download(Info{"plan-bundle", "fetch a plan", MaxRequest, byRun}, Server.PlanBundle)
	Files          = query(Info{"files", "fetch the files of an apply", MaxRequest, byRun}, Server.Files)
	Inheritance    = query(Info{"inheritance", "fetch what comes with a state", MaxRequest, byRun}, Server.Inheritance)
	ClaimState     = report(Info{"claim-state", "claim a state", MaxRequest, byRun}, Server.ClaimState)
	ClaimResources = query(Info{"claim-resources", "claim resources", MaxRequest, byRun}, Server.ClaimResources)
	KeepCode       = query(Info{"keep-code", "keep remote code", MaxRequest, byRun}, Server.KeepCode)
	PutSnapshot    = report(Info{"put-snapshot", "upload remote code", 1 << 30, byRun}, putSnapshot)
	// A plan is sent three times over: as a bundle in base64, as JSON and as text.
	SavePlan   = report(Info{"save-plan", "save a plan", 3 * grain.MaxFileSize, byRun}, Server.SavePlan)
	BeginApply = report(Info{"begin-apply", "begin an apply", grain.MaxFileSize, byRun}, Server.BeginApply)
)

// The calls that only the agent itself may make.
var (
	Announce  = query(Info{"announce", "reach the server", MaxRequest, byAgent}, announce)
	Claim     = query(Info{"claim", "claim a run", MaxRequest, byAgent}, claim)
	Renew     = download(Info{"renew", "renew a lease", MaxRequest, byAgent}, Server.Renew)
	Progress  = report(Info{"progress", "report progress", MaxRequest, byAgent}, Server.Progress)
	AppendLog = report(Info{"append-log", "ship a log", MaxRequest, byAgent}, Server.AppendLog)
	// The engine keeps a state that is over its limit as a recovery version.
	PutState = report(Info{"put-state", "upload a state", 2 * grain.MaxFileSize, byAgent}, Server.PutState)
	// A result holds outputs, which may be as large as the state that they are from.
	Finish = report(Info{"finish", "report a result", grain.MaxFileSize, byAgent}, Server.Finish)
)

// ClaimRequest asks for a run. Repeated with one RequestID, it gives the same run.
type ClaimRequest struct {
	Process   string        `json:"process"`
	RequestID string        `json:"request_id"`
	Timeout   time.Duration `json:"patience"`
}

// Upload is a snapshot on its way to the server. Open is called for each try.
type Upload struct {
	Digest string
	Open   func() io.Reader
}

func announce(s Server, ctx context.Context, _ string, presence grain.Presence) (grain.Welcome, error) {
	return s.Announce(ctx, presence)
}

func claim(s Server, ctx context.Context, _ string, request ClaimRequest) (grain.Lease, error) {
	return s.Poll(ctx, request.Process, request.RequestID, min(request.Timeout, MaxPoll))
}

func putSnapshot(s Server, ctx context.Context, token string, upload Upload) error {
	return s.PutSnapshot(ctx, token, upload.Digest, upload.Open())
}
