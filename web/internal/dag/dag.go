// Package dag draws grains and their dependencies as SVG, from left to right.
//
// Grains with the same neighbours are stacked in one box, which is what keeps a matrix small, and edges that
// others imply are left out. Each box goes in the layer after its last dependency. An edge that skips layers
// gets a lane in each, so that it passes behind no box. Layers are then sorted by their neighbours' mean
// position, back and forth, and the order with the fewest crossings is kept.
package dag

// Graph is a picture, and a templ component. A page that has one needs dag.css.
type Graph struct {
	// Label names it for a screen reader.
	Label string
	Nodes []Node
}

// Node is a grain. All but Name may be empty.
type Node struct {
	Name string
	// Detail is a few words under the name, such as the kind.
	Detail string
	// Status is a grain's status.
	Status string
	// Href is an address on this site.
	Href string
	// Current marks the one that the page is about.
	Current bool
	// DependsOn has names. Those of no node, and those that would close a cycle, are not drawn.
	DependsOn []string
}
