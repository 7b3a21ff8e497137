package driver

import (
	"slices"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds/ansible"
	"github.com/torq-env/torq/grain/workspace"
)

// details are what the ledger holds beside the hosts.
type details struct {
	// MayHaveChanged is false as long as it is sure that no apply has run a task that could change something.
	MayHaveChanged bool `json:"may_have_changed,omitempty"`
	// KnownHosts are the pinned keys, as a known_hosts file. They hold while UpstreamChanges is that of the run.
	KnownHosts      string `json:"known_hosts,omitempty"`
	UpstreamChanges int    `json:"upstream_changes,omitempty"`
}

// pinnedKeys returns those of earlier runs, unless a grain that this one depends on may have replaced the hosts since.
func (d *driver) pinnedKeys() string {
	if d.ledger.Details.UpstreamChanges != d.UpstreamChanges {
		return ""
	}
	return d.ledger.Details.KnownHosts
}

// keepRecording saves the ledger as hosts are reached, so that it has them and their keys even if the agent is killed.
// Nothing else may use the events or the ledger until stop has returned.
func (d *driver) keepRecording(events *events) (stop func()) {
	if !d.ApplyBegun {
		return func() {}
	}
	const interval = 250 * time.Millisecond
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for ticks := time.Tick(interval); ; {
			select {
			case <-stopping:
				return
			case <-ticks:
				// The reading and the saving that follow the run report any error.
				if events.read() == nil && d.record(events) {
					_ = d.ledger.Save()
				}
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}

// record adds the run's hosts and keys to the ledger, and reports whether any is new.
func (d *driver) record(events *events) (changed bool) {
	for _, host := range events.hosts[events.recorded:] {
		if object := d.objectOf(host); !slices.Contains(d.ledger.Objects, object) {
			d.ledger.Objects, changed = append(d.ledger.Objects, object), true
		}
	}
	events.recorded = len(events.hosts)
	was := d.ledger.Details
	d.ledger.Details.KnownHosts, d.ledger.Details.UpstreamChanges = d.ssh.pins(events), d.UpstreamChanges
	return changed || was != d.ledger.Details
}

func (d *driver) objectOf(host string) grain.Object {
	host = d.Mask.Hide(host)
	return grain.Object{Address: "host/" + host, ID: host}
}

// forgetHosts drops the hosts that have left the inventory or, after a teardown, all of them.
func (d *driver) forgetHosts(events *events) {
	present := map[grain.Object]bool{}
	for _, host := range slices.Concat(events.hosts, events.end.Inventory) {
		present[d.objectOf(host)] = !d.PlansRemoval()
	}
	var gone []string
	d.ledger.Objects = slices.DeleteFunc(d.ledger.Objects, func(object grain.Object) bool {
		if !present[object] && object.ID != "localhost" {
			gone = append(gone, object.ID)
		}
		return !present[object]
	})
	if len(gone) > 0 && d.hasOnDestroy() && !d.PlansRemoval() {
		d.WarnLeftBehind("%s did not run for the hosts that left the inventory: %s", ansible.OnDestroy, workspace.SomeOf(gone))
	}
}
