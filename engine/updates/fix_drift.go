package updates

import (
	"context"
	"strings"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/grain/lifecycle"
)

// FixDrift applies, through their gates, the grains in which the last inspection found drift, and then those that read an
// output that this changes.
func (s *Service) FixDrift(ctx context.Context, caller access.Caller, ref string, consent Consent) (envs.Environment, error) {
	snap, contents, err := s.readToChange(ctx, caller, ref)
	if err != nil {
		return envs.Environment{}, err
	}
	p := &Proposal{Change: lifecycle.Fix, Number: snap.Env.Revision, Revision: snap.Revision, forced: snap.Env.State.Drifted()}
	if len(p.forced) == 0 {
		return envs.Environment{}, fault.New(fault.ErrRefused, "no drift is known in %s; `torq env drift` looks for it", snap.Env.Name)
	} else if status := snap.Env.State.Status; status != lifecycle.Active {
		return envs.Environment{}, fault.New(fault.ErrRefused, "%s is %s; retry, update or roll it back first", snap.Env.Name, status)
	} else if consent.Drifted != nil && !isSubset(p.forced, consent.Drifted) {
		return envs.Environment{}, &access.StaleError{What: "the drift", Edits: []access.Edit{{At: snap.Env.State.Inspection.CheckedAt, Summary: "a check found it in " + strings.Join(p.forced, ", ")}}}
	}
	if err := s.Prepare(ctx, snap, contents, p, nil); err != nil {
		return envs.Environment{}, err
	}
	return s.execute(ctx, caller, p, consent)
}
