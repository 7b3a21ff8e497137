package lifecycle

import "sync"

// instanceLists has the lists of recycled environments. An event makes two copies, and collecting those of a large environment
// would cost more than the event.
var instanceLists sync.Pool

// NewInstanceList returns an empty list that can take count instances.
func NewInstanceList(count int) []Instance {
	if count == 0 {
		return nil
	} else if list, ok := instanceLists.Get().(*[]Instance); ok && cap(*list) >= count {
		return (*list)[:0]
	}
	return make([]Instance, 0, count)
}

// Clone returns a copy that may be changed freely. Edges and approvals are shared, since nothing writes into them.
func (e Environment) Clone() Environment {
	e.Instances = append(NewInstanceList(len(e.Instances)), e.Instances...)
	return e
}

// Recycle gives up the instances, for a later copy to overwrite. Nothing may point to them any more, not even a Graph.
func (e *Environment) Recycle() {
	if list := e.Instances; len(list) > 0 {
		e.Instances = nil
		instanceLists.Put(&list)
	}
}
