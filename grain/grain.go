// Package grain holds what crosses between a server and an agent: a run, the lease under which an
// agent holds it, and what the agent reports. It does no I/O.
//
// Specs, tools and outputs are stored as JSON, so their field tags never change.
package grain
