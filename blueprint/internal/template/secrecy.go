package template

// secrecy follows sensitive values through a rendering, one action at a time.
type secrecy struct {
	sensitive bool // some action has read a sensitive value
	tainted   bool // the current action has read a sensitive value, or something made from one
	guarded   bool // a sensitive value chose the branch being run, and so what is assigned in it
	// edited says that a map was changed in place, and spilled that a secret had a part in that.
	// Maps are shared, so from then on any list or map may hold it.
	edited, spilled bool
}

// held is a value that outlives its action: a variable's, or dot's.
type held struct {
	value   any
	tainted bool
}

func (s *secrecy) hold(value any) held { return held{value, s.tainted} }

// take makes a held value part of the current action.
func (s *secrecy) take(h held) any {
	s.tainted = s.tainted || h.tainted
	if s.spilled {
		switch h.value.(type) {
		case []any, map[string]any:
			s.tainted = true
		}
	}
	return h.value
}

// guard notes that the current action chooses a branch. It returns what unguard takes after that branch.
func (s *secrecy) guard() (outer bool) {
	outer, s.guarded = s.guarded, s.guarded || s.tainted
	return outer
}

func (s *secrecy) unguard(outer bool) { s.guarded = outer }

func (s *secrecy) edit() {
	s.edited, s.spilled = true, s.spilled || s.tainted || s.guarded
}
