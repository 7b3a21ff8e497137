package blueprint

// Controls says what decides whether a grain runs, and how often.
type Controls struct {
	When, Approvals bool
	// PlanGate is true if auto-approve is false, or a template.
	PlanGate bool
	Matrix   []string // the names of its entries
}

// Controls is zero for a grain of a blueprint that has errors.
func (g Grain) Controls() Controls {
	s := g.spec
	if s == nil {
		return Controls{}
	}
	automatic, _ := s.autoApprove.literal()
	c := Controls{When: s.when != nil, Approvals: len(s.approvals) > 0, PlanGate: s.autoApprove != nil && !automatic}
	if s.matrix != nil {
		c.Matrix = s.matrix.names()
	}
	return c
}
