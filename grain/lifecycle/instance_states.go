package lifecycle

// Presence is an instance's place in the current round.
type Presence int8

const (
	// Wanted is an instance that the round deploys.
	Wanted Presence = iota
	// Unwanted is one that is in the blueprint, but is now skipped. What it made is to be destroyed.
	Unwanted
	// Absent is one that is no longer in the blueprint at all.
	Absent
)

// Leaving is true if the round does not want the instance.
func (p *Past) Leaving() bool { return p.Presence != Wanted }

// Absent is true if the round has no place for the instance.
func (p *Past) Absent() bool { return p.Presence == Absent }

// LastApply says how an instance's resources relate to its last successful apply.
type LastApply int8

const (
	// NeverApplied is an instance none of whose applies has succeeded.
	NeverApplied LastApply = iota
	// Disturbed is one whose provisioners have yet to pass, or that another apply or a destroy has begun to change.
	Disturbed
	// Intact is one that is as its last apply and its provisioners left it.
	Intact
)

// Intact reports whether the instance is as its last apply and its provisioners left it.
func (p *Past) Intact() bool { return p.LastApply == Intact }

func (p *Past) disturb() { p.LastApply = min(p.LastApply, Disturbed) }

// Accounting says whether more may exist than an instance's current state knows.
type Accounting int8

const (
	// Accounted is an instance whose every apply has delivered its last state.
	Accounted Accounting = iota
	// StateMissing is one with an apply that ended without delivering it.
	StateMissing
	// Untracked is one with a recovery version that knows resources which no other state has known.
	Untracked
)

// Upload says how far the stored state can be trusted.
type Upload int8

const (
	// Partial is a state that may lack some of what the instance's applies have made.
	Partial Upload = iota
	// Complete is one that has it all.
	Complete
	// Unwritten is one that the last apply could not write to its backend, so that only torq has it.
	Unwritten
)
