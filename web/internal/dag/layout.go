package dag

import (
	"cmp"
	"slices"
)

// Sizes are in CSS pixels.
const (
	margin, layerGap, boxGap = 8, 48, 14
	nodeHeight, stackPadding = 48, 6
	// stackRows is the height at which a stack begins another column.
	stackRows = 8
	sweeps    = 8
)

type layout struct {
	layers        [][]*box
	width, height int
}

func layOut(nodes []Node) layout {
	var l layout
	for _, b := range boxesOf(nodes) {
		l.add(b)
		for _, need := range b.after {
			l.connect(need, b)
		}
	}
	l.order()
	l.measure()
	l.align()
	return l
}

func (l *layout) add(b *box) {
	for len(l.layers) <= b.layer {
		l.layers = append(l.layers, nil)
	}
	b.place = len(l.layers[b.layer])
	l.layers[b.layer] = append(l.layers[b.layer], b)
}

func (l *layout) connect(from, to *box) {
	link := func(left, right *box) {
		left.right, right.left = append(left.right, right), append(right.left, left)
	}
	last := from
	for layer := from.layer + 1; layer < to.layer; layer++ {
		if from.lanes[layer] == nil {
			from.lanes[layer] = &box{layer: layer}
			l.add(from.lanes[layer])
			link(last, from.lanes[layer])
		}
		last = from.lanes[layer]
	}
	link(last, to)
}

// sweep visits the layers rightwards on even turns, with each box's left neighbours, and else the other way.
func (l *layout) sweep(turn int, visit func(layer []*box, neighbours func(*box) []*box)) {
	for i := range l.layers {
		if turn%2 == 0 {
			visit(l.layers[i], func(b *box) []*box { return b.left })
		} else {
			visit(l.layers[len(l.layers)-1-i], func(b *box) []*box { return b.right })
		}
	}
}

func mean(boxes []*box, of func(*box) int, otherwise *box) float64 {
	if len(boxes) == 0 {
		return float64(of(otherwise))
	}
	sum := 0
	for _, b := range boxes {
		sum += of(b)
	}
	return float64(sum) / float64(len(boxes))
}

func (l *layout) order() {
	best, fewest := l.copyLayers(), l.crossings()
	for turn := 0; turn < sweeps && fewest > 0; turn++ {
		l.sweep(turn, func(layer []*box, neighbours func(*box) []*box) {
			wanted := make([]float64, len(layer))
			for i, b := range layer {
				wanted[i] = mean(neighbours(b), func(b *box) int { return b.place }, b)
			}
			slices.SortStableFunc(layer, func(a, b *box) int { return cmp.Compare(wanted[a.place], wanted[b.place]) })
			number(layer)
		})
		if n := l.crossings(); n < fewest {
			best, fewest = l.copyLayers(), n
		}
	}
	for _, layer := range best {
		number(layer)
	}
	l.layers = best
}

func number(layer []*box) {
	for i, b := range layer {
		b.place = i
	}
}

func (l *layout) copyLayers() [][]*box {
	layers := make([][]*box, len(l.layers))
	for i, layer := range l.layers {
		layers[i] = slices.Clone(layer)
	}
	return layers
}

// crossings counts, for each edge, those that start above it and end below it.
func (l *layout) crossings() (count int) {
	for i := 1; i < len(l.layers); i++ {
		endBelow := make([]int, len(l.layers[i]))
		for _, b := range l.layers[i-1] {
			for _, to := range b.right {
				count += endBelow[to.place]
			}
			for _, to := range b.right {
				for above := range to.place {
					endBelow[above]++
				}
			}
		}
	}
	return count
}

// grid is the shape of a stack. A big one grows in both directions.
func (b *box) grid() (columns, rows int) {
	columns = 1
	for columns*max(stackRows, 4*columns) < len(b.nodes) {
		columns++
	}
	return columns, (len(b.nodes) + columns - 1) / columns
}

// measure sizes the boxes, and places the layers side by side.
func (l *layout) measure() {
	x := margin
	for _, layer := range l.layers {
		single, widest := 0, 0
		for _, b := range layer {
			for _, node := range b.nodes {
				single = max(single, node.width())
			}
		}
		for _, b := range layer {
			switch columns, rows := b.grid(); {
			case len(b.nodes) == 1:
				b.width, b.height = single, nodeHeight
			case len(b.nodes) > 1:
				b.width, b.height = columns*(single+stackPadding)+stackPadding, rows*(nodeHeight+stackPadding)+stackPadding
			}
			widest = max(widest, b.width)
		}
		for _, b := range layer {
			b.x, b.gapEnd = x+(widest-b.width)/2, x
		}
		x += widest + layerGap
	}
	l.width = max(x-layerGap, margin) + margin
}

// align brings each box level with its neighbours, as far as the others in its layer allow.
func (l *layout) align() {
	for turn := range sweeps + 1 {
		l.sweep(turn, settle)
	}
	all := slices.Concat(l.layers...)
	if len(all) == 0 {
		return
	}
	top := slices.MinFunc(all, func(a, b *box) int { return a.y - b.y }).y
	for _, b := range all {
		b.y += margin - top
		l.height = max(l.height, b.y+b.height+margin)
	}
}

// settle joins boxes that would overlap into runs, and puts each run where its boxes want to be on average.
func settle(layer []*box, neighbours func(*box) []*box) {
	type run struct{ shift, count float64 }
	var runs []run
	packed, y := make([]int, len(layer)), 0
	for i, b := range layer {
		packed[i], y = y, y+b.height+boxGap
		next := run{mean(neighbours(b), (*box).middle, b) - float64(b.height/2+packed[i]), 1}
		for len(runs) > 0 && runs[len(runs)-1].shift > next.shift {
			last := runs[len(runs)-1]
			count := last.count + next.count
			runs, next = runs[:len(runs)-1], run{(last.shift*last.count + next.shift*next.count) / count, count}
		}
		runs = append(runs, next)
	}
	i := 0
	for _, r := range runs {
		for range int(r.count) {
			layer[i].y = packed[i] + int(r.shift)
			i++
		}
	}
}
