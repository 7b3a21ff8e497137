package dag

import (
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// nodesOf reads "name:dependency,dependency".
func nodesOf(specs ...string) (nodes []Node) {
	for _, spec := range specs {
		name, needs, _ := strings.Cut(spec, ":")
		nodes = append(nodes, Node{Name: name, DependsOn: strings.Split(needs, ",")})
	}
	return nodes
}

// matrices are layers of grains, each of which depends on the whole layer before.
func matrices(layers, size int) (nodes []Node) {
	var before []string
	for layer := range layers {
		var names []string
		for i := range size {
			names = append(names, fmt.Sprintf("layer%d[%d]", layer, i))
			nodes = append(nodes, Node{Name: names[i], Status: "deployed", DependsOn: before})
		}
		before = names
	}
	return nodes
}

func TestCrossingsAreUndone(t *testing.T) {
	l := layOut(nodesOf("a", "b", "c", "x:c", "y:b", "z:a", "p:z", "q:x,b"))
	if n := l.crossings(); n != 0 {
		t.Errorf("%d edges cross", n)
	}
}

func TestImpliedEdgesAreLeftOut(t *testing.T) {
	if last := boxesOf(nodesOf("a", "b:a", "c:a,b"))[2]; len(last.after) != 1 || last.after[0].nodes[0].Name != "b" {
		t.Errorf("c comes after %d boxes, want b alone", len(last.after))
	}
}

func TestAMatrixIsOneBox(t *testing.T) {
	l := layOut(matrices(2, 500))
	if boxes := slices.Concat(l.layers...); len(boxes) != 2 || len(boxes[1].left) != 1 || l.height > 3000 {
		t.Errorf("%d boxes, %d high", len(boxes), l.height)
	}
}

func TestAnyGraphIsDrawnWholeAndWithoutOverlap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes := make([]Node, rapid.IntRange(0, 40).Draw(t, "size"))
		for i := range nodes {
			nodes[i].Name = fmt.Sprint(i)
			for _, need := range rapid.SliceOfN(rapid.IntRange(0, len(nodes)), 0, 3).Draw(t, "needs") {
				nodes[i].DependsOn = append(nodes[i].DependsOn, fmt.Sprint(need))
			}
		}
		l, drawn := layOut(nodes), 0
		for _, layer := range l.layers {
			bottom := 0
			for _, b := range layer {
				if b.y <= bottom || b.y+b.height > l.height || b.x+b.width > l.width {
					t.Fatalf("a box at %d,%d overlaps another or the edge", b.x, b.y)
				}
				for _, from := range b.left {
					if from.x+from.width >= b.x {
						t.Fatal("an edge runs backwards")
					}
				}
				bottom, drawn = b.y+b.height, drawn+len(b.nodes)
			}
		}
		if drawn != len(nodes) {
			t.Fatalf("drew %d of %d", drawn, len(nodes))
		}
	})
}

func TestTextStaysText(t *testing.T) {
	const hostile = `"><script>&'`
	var out strings.Builder
	err := Graph{Label: hostile, Nodes: []Node{
		{Name: hostile, Detail: hostile, Status: hostile, Href: "?" + hostile},
		{Name: "a-very-long-name-of-a-nested/matrix[eu-west-1]", Status: "awaiting_approval", DependsOn: []string{hostile}},
	}}.Render(t.Context(), &out)
	if err != nil || xml.Unmarshal([]byte(out.String()), new(struct{})) != nil || strings.Contains(out.String(), "<script") {
		t.Fatalf("%v: %s", err, &out)
	}
	for _, want := range []string{">a-very-long-n…rix[eu-west-1]<", ">Awaiting approval<", "matrix[eu-west-1]: Awaiting approval; after &#34;"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in %s", want, &out)
		}
	}
}

func BenchmarkThousandGrains(b *testing.B) {
	tangle := make([]Node, 1000)
	for i := range tangle {
		tangle[i] = Node{Name: fmt.Sprint(i), DependsOn: []string{fmt.Sprint(i / 2), fmt.Sprint(i * 7 % (i/3 + 1))}}
	}
	for name, nodes := range map[string][]Node{"matrices": matrices(2, 500), "tangle": tangle} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_ = Graph{Nodes: nodes}.Render(b.Context(), io.Discard)
			}
		})
	}
}
