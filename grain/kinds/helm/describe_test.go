package helm

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/torq-env/torq/grain/kind"
)

const chartText = "name: web\nversion: 1.0.0\n"

// chartOf takes names and texts in turn, and puts them in the folder web.
func chartOf(files ...string) fstest.MapFS {
	repository := fstest.MapFS{"web/Chart.yaml": {Data: []byte(chartText)}}
	for file := range slices.Chunk(files, 2) {
		repository["web/"+file[0]] = &fstest.MapFile{Data: []byte(file[1])}
	}
	return repository
}

func offered(d kind.Description) string {
	var inputs []string
	for _, in := range d.Inputs {
		if !in.Minor {
			inputs = append(inputs, strings.TrimSpace(fmt.Sprintf("%s=%s %s", in.Name, in.Default, in.About)))
		}
	}
	return strings.Join(inputs, "; ")
}

func TestAFewValuesAreOfferedWithTheirTypes(t *testing.T) {
	for values, want := range map[string]string{
		"a: 1\nb: true\nc: text\nd: 0.5\ne: '1.10'\nf: 2000000":    `a=1; b=true; c="text"; d=0.5; e="1.10"; f=2000000`,
		"\ufeffa: 1\r\nb: text\r\n":                                `a=1; b="text"`,
		"a: '8'\nb: 'true'\nc: yes":                                `a="8"; b="true"; c=`,
		"a: 1.10\nb: 0755\nc:\nd: [1]\ne: {}\nf: ''\ng: |\n  x\n":  "",
		"nameOverride: a\nimage: {tag: v1, pullPolicy: Always}":    `image.tag="v1"`,
		"a: 1\nb: &b 2\nc: *b\n---\na: 3":                          "b=2; c=2",
		"# -- First\na: 1\n## @param b Second\nb: 1\n# c: 0\nd: 1": "a=1 First; b=1 Second; d=1",
	} {
		described, err := Kind.Describe(chartOf("values.yaml", values), "web")
		if got := offered(described); err != nil || got != want {
			t.Errorf("%q: got %s, %v\nwant %s", values, got, err, want)
		}
	}
	var many strings.Builder
	for i := range 100 {
		fmt.Fprintf(&many, "value%d: 1\n", i)
	}
	described, _ := Kind.Describe(chartOf("values.yaml", many.String()+"replicaCount: 2"), "web")
	if got := offered(described); strings.Count(got, "=") != maxOffered || !strings.HasSuffix(got, "replicaCount=2") {
		t.Errorf("got %s", got)
	}
}

func TestWhichValuesAChartTakes(t *testing.T) {
	described, err := Kind.Describe(chartOf(
		"Chart.yaml", chartText+"dependencies: [{name: postgresql, alias: db}, {name: lib, repository: 'file://../lib'}]",
		"charts/redis-1.2.3.tgz", "", "charts/queue/Chart.yaml", "",
		"values.yaml", "replicaCount: 1\nlabels: {}\nnothing:\nimage: {tag: a}\nresources: {limits: {cpu: 1}}",
		"templates/all.yaml", `replicas: {{ .Values.replicaCount }} {{ .Values.image.tag }} {{ toYaml .Values.resources }}
			{{ .Values.unlisted.port }} {{ index .Values "odd-one" }}`,
	), "web/Chart.yaml")
	if err != nil || !slices.Equal(described.Needs, []string{"lib"}) {
		t.Fatal(described.Needs, err)
	}
	for names, want := range map[string]bool{
		"global.a db.auth.user redis.a queue.a labels.team nothing.a image resources.requests.cpu unlisted.port odd-one": true,
		"replicas image.tags unlisted.host imgae.tag postgres.a":                                                         false,
	} {
		for name := range strings.FieldsSeq(names) {
			if described.Takes(name) != want {
				t.Errorf("Takes(%q) is not %t", name, want)
			}
		}
	}
}

func TestAChartsMistakes(t *testing.T) {
	for want, repository := range map[string]fstest.MapFS{
		"must have a name and a version": chartOf("Chart.yaml", "name: web"),
		"is a library chart":             chartOf("Chart.yaml", chartText+"type: library"),
		"Chart.yaml: yaml: line":         chartOf("Chart.yaml", "a: b\nc: ["),
		"values.yaml: yaml: line 2":      chartOf("values.yaml", "a: b\nc: d: e"),
		"values.yaml must be a map":      chartOf("values.yaml", "- a"),
	} {
		var mistake *kind.Mistake
		if _, err := Kind.Describe(repository, "web"); !errors.As(err, &mistake) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAPackagedChartIsRead(t *testing.T) {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	if err := errors.Join(archive.AddFS(chartOf("values.yaml", "size: 2")), archive.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	repository := fstest.MapFS{"web-1.0.0.tgz": {Data: packed.Bytes()}, "other.tgz": {Data: []byte("text")}}
	described, err := Kind.Describe(repository, "web-1.0.0.tgz")
	if err != nil || offered(described) != "size=2" || !Kind.Recognizes(repository, "web-1.0.0.tgz") || Kind.Recognizes(repository, "other.tgz") {
		t.Errorf("got %s, %v", offered(described), err)
	}
}
