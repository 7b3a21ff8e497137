package template

// taint follows sensitive values through a rendering, one action at a time.
type taint struct {
	sensitive      bool // some action has read a sensitive value
	tainted        bool // the current action has read a sensitive value, or something made from one
	inSecretBranch bool // a sensitive value chose the branch being run, and so what is assigned in it
	// edited says that a map was changed in place, and mapsTainted that a secret was involved.
	// Maps are shared, so from then on any list or map may hold it.
	edited, mapsTainted bool
}

// tracked is a value that outlives its action: a variable's, or dot's.
type tracked struct {
	value   any
	tainted bool
}

func (s *taint) track(value any) tracked { return tracked{value, s.tainted} }

// read returns a tracked value, and taints the current action if the value is tainted.
func (s *taint) read(h tracked) any {
	s.tainted = s.tainted || h.tainted
	if s.mapsTainted {
		switch h.value.(type) {
		case []any, map[string]any:
			s.tainted = true
		}
	}
	return h.value
}

// enterBranch notes that the current action chooses a branch. Pass its result to leaveBranch.
func (s *taint) enterBranch() (outer bool) {
	outer, s.inSecretBranch = s.inSecretBranch, s.inSecretBranch || s.tainted
	return outer
}

func (s *taint) leaveBranch(outer bool) { s.inSecretBranch = outer }

func (s *taint) edit() {
	s.edited, s.mapsTainted = true, s.mapsTainted || s.tainted || s.inSecretBranch
}
