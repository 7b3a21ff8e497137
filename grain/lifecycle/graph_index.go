package lifecycle

// searchesUnindexed is about how many searches cost as much as making the map.
const searchesUnindexed = 8

// index finds instances by name. Most events look for a few, so it makes its map late. It is for one goroutine.
type index struct {
	instances []*Instance
	searches  int
	byName    map[string]*Instance
}

func (x *index) find(name string) *Instance {
	if x == nil || name == "" {
		return nil
	} else if x.searches++; x.searches <= searchesUnindexed {
		for _, in := range x.instances {
			if in.Name == name {
				return in
			}
		}
		return nil
	}
	if x.byName == nil {
		x.byName = make(map[string]*Instance, len(x.instances))
		for _, in := range x.instances {
			x.byName[in.Name] = in
		}
	}
	return x.byName[name]
}
