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
	f, contents, err := s.readToChange(ctx, caller, ref)
	if err != nil {
		return envs.Environment{}, err
	}
	p := &Proposal{Change: lifecycle.Fix, Number: f.Env.Revision, Revision: f.Revision, forced: f.Env.State.Drifted()}
	if len(p.forced) == 0 {
		return envs.Environment{}, fault.New(fault.ErrRefused, "no drift is known in %s; `torq env drift` looks for it", f.Env.Name)
	} else if status := f.Env.State.Status; status != lifecycle.Active {
		return envs.Environment{}, fault.New(fault.ErrRefused, "%s is %s; retry, update or roll it back first", f.Env.Name, status)
	} else if consent.Drifted != nil && !isSubset(p.forced, consent.Drifted) {
		return envs.Environment{}, &access.StaleError{What: "the drift", Edits: []access.Edit{{At: f.Env.State.Inspection.CheckedAt, Summary: "a check found it in " + strings.Join(p.forced, ", ")}}}
	}
	if err := s.Prepare(ctx, f, contents, p, nil); err != nil {
		return envs.Environment{}, err
	}
	return s.execute(ctx, caller, p, consent)
}
