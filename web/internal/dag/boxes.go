package dag

import (
	"fmt"
	"math/big"
	"slices"
)

// minStack is how many grains must have the same neighbours to share a box.
const minStack = 4

// box holds one node, or a stack of them. With no nodes it is a lane: a gap for the edges of one source.
type box struct {
	nodes []Node
	// after are the boxes that it depends on, and lanes, by layer, those that its own edges take.
	after []*box
	lanes map[int]*box
	// left and right are its neighbours in the layers beside its own.
	left, right         []*box
	layer, place        int
	x, y, width, height int
	// gapEnd is where its layer begins.
	gapEnd int
}

func (b *box) middle() int { return b.y + b.height/2 }

// boxesOf returns the boxes, each after those that it depends on.
func boxesOf(nodes []Node) []*box {
	order, needs := sortNodes(nodes)
	neededBy := make([][]int, len(nodes))
	for i := range nodes {
		for _, need := range needs[i] {
			neededBy[need] = append(neededBy[need], i)
		}
	}
	keys, alike := make([]string, len(nodes)), map[string]int{}
	for i := range nodes {
		keys[i] = fmt.Sprint(needs[i], neededBy[i])
		alike[keys[i]]++
	}
	var boxes []*box
	stacks, boxOf := map[string]*box{}, make([]*box, len(nodes))
	for _, i := range order {
		b := stacks[keys[i]]
		if b == nil || alike[keys[i]] < minStack {
			b = &box{lanes: map[int]*box{}}
			for _, need := range needs[i] {
				if !slices.Contains(b.after, boxOf[need]) {
					b.after, b.layer = append(b.after, boxOf[need]), max(b.layer, boxOf[need].layer+1)
				}
			}
			boxes, stacks[keys[i]] = append(boxes, b), b
		}
		boxOf[i] = b
	}
	for i, node := range nodes {
		boxOf[i].nodes = append(boxOf[i].nodes, node)
	}
	dropImplied(boxes)
	return boxes
}

// sortNodes returns the nodes' indexes with dependencies first, and what each depends on.
func sortNodes(nodes []Node) (order []int, needs [][]int) {
	index := make(map[string]int, len(nodes))
	for i, node := range nodes {
		index[node.Name] = i
	}
	needs = make([][]int, len(nodes))
	begun, done := make([]bool, len(nodes)), make([]bool, len(nodes))
	var visit func(i int)
	visit = func(i int) {
		if begun[i] {
			return
		}
		begun[i] = true
		for _, name := range nodes[i].DependsOn {
			if need, known := index[name]; known {
				visit(need)
				if done[need] {
					needs[i] = append(needs[i], need)
				}
			}
		}
		slices.Sort(needs[i])
		needs[i], done[i], order = slices.Compact(needs[i]), true, append(order, i)
	}
	for i := range nodes {
		visit(i)
	}
	return order, needs
}

// dropImplied removes each edge that a longer way makes needless.
func dropImplied(boxes []*box) {
	index, ancestors := map[*box]int{}, make([]big.Int, len(boxes))
	for i, b := range boxes {
		index[b] = i
		all := &ancestors[i]
		for _, need := range b.after {
			all.Or(all, &ancestors[index[need]])
		}
		b.after = slices.DeleteFunc(b.after, func(need *box) bool { return all.Bit(index[need]) == 1 })
		for _, need := range b.after {
			all.SetBit(all, index[need], 1)
		}
	}
}
