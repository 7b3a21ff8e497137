package lifecycle

// Graph indexes an environment's instances, and points into it.
//
// An instance that has members is a group: a matrix, a nested blueprint, or a grain of many units. It
// holds no resources. It opens once it is rendered and approved, which lets its members start, and is
// deployed once they all are. An absent instance is nobody's member.
type Graph struct {
	index   *index
	members map[string][]*Instance
	absent  []*Instance
}

// Graph indexes the instances. The result is good until an instance is added.
func (e *Environment) Graph() Graph {
	instances := make([]*Instance, len(e.Instances))
	for i := range e.Instances {
		instances[i] = &e.Instances[i]
	}
	return graphOf(instances)
}

func graphOf(instances []*Instance) Graph {
	g := Graph{index: &index{instances: instances}, members: map[string][]*Instance{}}
	for len(instances) > 0 {
		// The members of a group mostly lie together.
		first, count := instances[0], 1
		for count < len(instances) && instances[count].Parent == first.Parent && instances[count].Absent() == first.Absent() {
			count++
		}
		together := instances[:count:count]
		instances = instances[count:]
		if first.Absent() {
			g.absent = append(g.absent, together...)
		} else if earlier := g.members[first.Parent]; earlier != nil {
			g.members[first.Parent] = append(earlier, together...)
		} else {
			g.members[first.Parent] = together
		}
	}
	return g
}

// Instance finds an instance by name, or returns nil.
func (g Graph) Instance(name string) *Instance { return g.index.find(name) }

// Members lists a group's members, or for "" the grains of the environment's own blueprint.
func (g Graph) Members(name string) []*Instance { return g.members[name] }

// Within lists the named instance and all that is inside it, each group before its members.
func (g Graph) Within(name string) []*Instance {
	var all []*Instance
	if in := g.Instance(name); in != nil {
		all = append(all, in)
	}
	for _, member := range g.members[name] {
		all = append(all, g.Within(member.Name)...)
	}
	return all
}

// WithLeaving is Within, followed by the absent instances that were inside it in an earlier round.
func (g Graph) WithLeaving(name string) []*Instance {
	all := g.Within(name)
	for _, in := range g.absent {
		outer := in
		for outer != nil && outer.Name != name {
			outer = g.Instance(outer.Parent)
		}
		if in.Name != name && (outer != nil || name == "") {
			all = append(all, in)
		}
	}
	return all
}

// Upstream lists an instance's direct dependencies, with each group replaced by its grains.
func (g Graph) Upstream(in *Instance) []string {
	var names []string
	for _, dependency := range g.appendDependencies(nil, in) {
		for _, inside := range g.Within(dependency.Name) {
			if !g.isGroup(inside) {
				names = append(names, inside.Name)
			}
		}
	}
	return names
}

func (g Graph) isGroup(in *Instance) bool { return len(g.members[in.Name]) > 0 }

// appendDependencies appends an instance's own, and those of the groups around it.
func (g Graph) appendDependencies(all []*Instance, in *Instance) []*Instance {
	for ; in != nil; in = g.Instance(in.Parent) {
		for _, name := range in.DependsOn {
			all = append(all, g.Instance(name))
		}
	}
	return all
}

// needs lists what must be deployed before an instance is: its dependencies and its members.
func (g Graph) needs(in *Instance) []*Instance {
	return append(g.appendDependencies(nil, in), g.members[in.Name]...)
}

// closedGroupAround returns the outermost enclosing group that is not yet rendered or approved, or nil.
func (g Graph) closedGroupAround(in *Instance) (closed *Instance) {
	for group := g.Instance(in.Parent); group != nil; group = g.Instance(group.Parent) {
		if !group.Rendered || len(group.Approvals) > 0 {
			closed = group
		}
	}
	return closed
}

// Follows is true if an instance depends on another, directly or not.
func (g Graph) Follows(name, other string) bool {
	seen := map[string]bool{}
	for queue := []string{name}; len(queue) > 0 && !seen[other]; queue = queue[1:] {
		for _, needed := range g.needs(g.Instance(queue[0])) {
			if !seen[needed.Name] {
				seen[needed.Name], queue = true, append(queue, needed.Name)
			}
		}
	}
	return seen[other]
}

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
	}
	x.searches++
	if x.searches <= searchesUnindexed {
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
