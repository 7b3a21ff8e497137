package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/torq-env/torq/grain/tool"
	"github.com/torq-env/torq/grain/tool/tooltest"
)

// BenchmarkCluster times the launch, the drift check and the end of so many ConfigMaps, with torq and with the bare tool.
func BenchmarkCluster(b *testing.B) {
	must(b, build("torq"))
	cache, err := tool.Open(tooltest.ToolsDir(), "conda")
	must(b, err)
	paths := map[string]string{"torq": torqBinary()}
	for _, name := range []tool.Name{tool.Helm, tool.Kubectl} {
		installed, err := cache.Ensure(b.Context(), tool.Request{Name: name, PreferTested: true})
		must(b, err)
		paths[string(name)] = installed.Path
	}
	config := serveKubernetes(b).config
	for _, kind := range []struct{ name, source, launch, check, end string }{
		{"kubernetes", "chart/templates", "kubectl apply --server-side -f chart/templates", "kubectl diff --server-side -f chart/templates", "kubectl delete --wait=false -f chart/templates"},
		{"helm", "chart", "helm install bare chart --wait", "helm upgrade bare chart --dry-run=server", "helm uninstall bare --wait"},
	} {
		for _, count := range []int{10, 100, 1000} {
			b.Run(fmt.Sprintf("%s/%d", kind.name, count), func(b *testing.B) {
				work := b.TempDir()
				environ, err := setUpWorkDir(work)
				must(b, err)
				b.Cleanup(func() { stopServer(work) })
				writeConfigMaps(b, work, count, fmt.Sprintf("{kind: %s, spec: {source: {path: %s}}}", kind.name, kind.source))
				run := func(line string) time.Duration {
					words, began := strings.Fields(line), time.Now()
					cmd := exec.Command(paths[words[0]], words[1:]...)
					cmd.Dir, cmd.Env = work, append(environ, "KUBECONFIG="+config)
					if output, err := cmd.CombinedOutput(); err != nil {
						b.Fatalf("%s: %v\n%s", line, err, output)
					}
					return time.Since(began)
				}
				run("torq env list") // starts the server
				totals := map[string]time.Duration{}
				for b.Loop() {
					for _, step := range [][2]string{
						{"launch", "torq env start blueprints/many.yaml -n many"}, {"check", "torq env drift many"}, {"end", "torq env end many"},
						{"bare-launch", kind.launch}, {"bare-check", kind.check}, {"bare-end", kind.end},
					} {
						totals[step[0]] += run(step[1])
					}
				}
				for step, total := range totals {
					b.ReportMetric(total.Seconds()/float64(b.N), step+"-s")
				}
			})
		}
	}
}

func writeConfigMaps(b *testing.B, work string, count int, grain string) {
	var objects strings.Builder
	for i := range count {
		fmt.Fprintf(&objects, "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: map-%d}\ndata: {text: %s}\n", i, strings.Repeat("words ", 50))
	}
	must(b, os.MkdirAll(filepath.Join(work, "chart", "templates"), 0o755))
	for name, text := range map[string]string{
		"chart/Chart.yaml":          "{apiVersion: v2, name: many, version: 1.0.0}",
		"chart/templates/many.yaml": objects.String(),
		"blueprints/many.yaml":      "spec_version: 2\ngrains: {many: " + grain + "}",
	} {
		must(b, os.WriteFile(filepath.Join(work, name), []byte(text), 0o644))
	}
}
