package lifecycle

// Standing says, for each instance that holds resources, why a teardown would leave it standing.
// That is empty for one that it would destroy.
func (e Environment) Standing() map[string]string {
	if e.EndMode == "" {
		e.EndMode = EndDestroy
	}
	d := decider{Graph: e.Graph(), env: &e}
	kept, standing := d.kept(), map[string]string{}
	for _, name := range e.names((*Instance).HoldsResources) {
		standing[name] = kept[name]
	}
	return standing
}
