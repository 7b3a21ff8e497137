package e2e

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"github.com/torq-env/torq/grain/kubeconfig"
	"github.com/torq-env/torq/grain/tool"
	"github.com/torq-env/torq/grain/tool/tooltest"
)

func init() {
	define("cluster", clusterCommand)
	define("chart-registry", chartRegistryCommand)
	define("other-cluster", func(ts *testscript.TestScript, _ []string) { ts.Setenv("OTHER", serveKubernetes(testOf(ts)).config) })
}

// clusterCommand runs a cluster on loopback until the script ends, points $KUBECONFIG at it, and puts kubectl and helm on
// the PATH. $LIMITED is a kubeconfig of the user "limited", who has no role. The controllers are real, and the test plays
// the kubelet.
func clusterCommand(ts *testscript.TestScript, _ []string) {
	t := testOf(ts)
	cache, err := tool.Open(tooltest.ToolsDir(), "conda")
	ts.Check(err)
	path := ts.Getenv("PATH")
	for _, name := range []tool.Name{tool.Helm, tool.Kubectl} {
		// The newest comes last, and so is first on the PATH.
		for _, version := range tool.Tested(name) {
			installed, err := cache.Ensure(t.Context(), tool.Request{Name: name, Constraints: []string{version}})
			ts.Check(err)
			path = filepath.Dir(installed.Path) + string(filepath.ListSeparator) + path
		}
	}
	c := serveKubernetes(t)
	controllers := exec.Command(filepath.Join(c.bin, "kube-controller-manager"), "--kubeconfig", c.config, "--secure-port", "0", "--leader-elect=false",
		"--controllers", "deployment,replicaset,statefulset,job,namespace,garbagecollector,serviceaccount,pvc-protection")
	serve(t, controllers, func() (*http.Response, error) {
		return c.request(t.Context(), http.MethodGet, "/api/v1/namespaces/default/serviceaccounts/default", "")
	})
	ctx, stop := context.WithCancel(context.Background())
	var kubelet sync.WaitGroup
	cloud := ts.Getenv("CLOUD")
	kubelet.Go(func() { c.playKubelet(ctx, cloud) })
	t.Cleanup(func() {
		stop()
		kubelet.Wait()
	})
	ts.Setenv("PATH", path)
	ts.Setenv("KUBECONFIG", c.config)
	ts.Setenv("LIMITED", c.limitedConfig)
	ts.Setenv("OLD_HELM", tool.Tested(tool.Helm)[0])
}

const craneVersion = "0.21.6"

// chartRegistryCommand runs crane's OCI registry at the host $REGISTRY until the script ends, in plain HTTP. It admits the
// user "reader" with the password "opens-the-registry".
func chartRegistryCommand(ts *testscript.TestScript, _ []string) {
	prefix, err := tooltest.Conda("crane-"+craneVersion, "--no-deps", "crane=="+craneVersion)
	ts.Check(err)
	behind := &url.URL{Scheme: "http", Host: freeAddress(testOf(ts)).String()}
	serve(testOf(ts), exec.Command(filepath.Join(prefix, "bin", "crane"), "registry", "serve", "--address", behind.Host), get(behind.String()+"/v2/"))
	proxy := httputil.NewSingleHostReverseProxy(behind)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user == "reader" && password == "opens-the-registry" {
			proxy.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	ts.Defer(server.Close)
	ts.Setenv("REGISTRY", server.Listener.Addr().String())
}

type testCluster struct {
	bin, url, token       string
	config, limitedConfig string
	client                *http.Client
}

// serveKubernetes runs kube-apiserver on etcd, with no controller and no node.
func serveKubernetes(t testing.TB) testCluster {
	t.Helper()
	tooltest.RequireHeavy(t, "kube-apiserver")
	prefix, err := tooltest.Conda("kubernetes-1.34.3", "kubernetes-server==1.34.3", "etcd==3.4.16")
	must(t, err)
	dir, api, limited := t.TempDir(), freeAddress(t), rand.Text()
	file := func(name string) string { return filepath.Join(dir, name) }
	// httptest has a certificate for 127.0.0.1, and a client that trusts it.
	certSource := httptest.NewTLSServer(nil)
	defer certSource.Close()
	c := testCluster{filepath.Join(prefix, "bin"), "https://" + api.String(), rand.Text(), file("config"), file("limited"), certSource.Client()}

	clients, peers := "http://"+freeAddress(t).String(), "http://"+freeAddress(t).String()
	etcd := exec.Command(filepath.Join(c.bin, "etcd"), "--data-dir", file("etcd"), "--listen-client-urls", clients, "--unsafe-no-fsync",
		"--advertise-client-urls", clients, "--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "default="+peers)
	serve(t, etcd, get(clients+"/health"))

	must(t, writeKeyPair(certSource.TLS.Certificates[0], file("cert"), file("key")))
	cert, err := os.ReadFile(file("cert"))
	must(t, errors.Join(err,
		os.WriteFile(file("tokens"), []byte(c.token+",tester,tester,system:masters\n"+limited+",limited,limited\n"), 0o600),
		os.WriteFile(c.config, []byte(kubeconfig.ForToken(c.url, c.token, string(cert), "")), 0o600),
		os.WriteFile(c.limitedConfig, []byte(kubeconfig.ForToken(c.url, limited, string(cert), "")), 0o600)))
	server := exec.Command(filepath.Join(c.bin, "kube-apiserver"), "--etcd-servers", clients, "--bind-address", "127.0.0.1",
		"--advertise-address", "127.0.0.1", "--endpoint-reconciler-type", "none", "--secure-port", fmt.Sprint(api.Port),
		"--tls-cert-file", file("cert"), "--tls-private-key-file", file("key"), "--token-auth-file", file("tokens"), "--authorization-mode", "RBAC",
		"--service-account-issuer", "https://kubernetes.test", "--service-account-key-file", file("key"),
		"--service-account-signing-key-file", file("key"), "--service-cluster-ip-range", "10.0.0.0/24")
	serve(t, server, func() (*http.Response, error) { return c.request(t.Context(), http.MethodGet, "/readyz", "") })
	return c
}

func (c testCluster) request(ctx context.Context, method, path, patch string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, strings.NewReader(patch))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/merge-patch+json")
	return c.client.Do(request)
}

// call returns nothing if the request fails, since the kubelet's next round repeats it.
func (c testCluster) call(ctx context.Context, method, path, patch string) gjson.Result {
	reply, err := c.request(ctx, method, path, patch)
	if err != nil {
		return gjson.Result{}
	}
	defer reply.Body.Close()
	body, _ := io.ReadAll(reply.Body)
	return gjson.ParseBytes(body)
}

// playKubelet gives each pod the status that its image asks for. The image "missing" cannot be pulled, "failing" exits
// with 3, and any other runs, or succeeds if it is a Job's. A pod waits while the file hold-IMAGE is in the folder cloud.
func (c testCluster) playKubelet(ctx context.Context, cloud string) {
	const container = `"containerStatuses":[{"name":"main","image":"any","imageID":"","ready":false,"restartCount":0,"state":%s}]`
	for tick := time.Tick(100 * time.Millisecond); ctx.Err() == nil; <-tick {
		for _, pod := range c.call(ctx, http.MethodGet, "/api/v1/pods?fieldSelector=status.phase=Pending", "").Get("items").Array() {
			image := pod.Get("spec.containers.0.image").Str
			status := `"phase":"Running","conditions":[{"type":"Ready","status":"True","lastTransitionTime":"2020-01-01T00:00:00Z"}]`
			switch _, free := os.Stat(filepath.Join(cloud, "hold-"+image)); {
			case free == nil:
				continue
			case image == "missing":
				status = fmt.Sprintf(container, `{"waiting":{"reason":"ImagePullBackOff","message":"Back-off pulling image missing"}}`)
			case image == "failing":
				status = `"phase":"Failed",` + fmt.Sprintf(container, `{"terminated":{"reason":"Error","exitCode":3}}`)
			case pod.Get("spec.restartPolicy").Str != "Always":
				status = `"phase":"Succeeded"`
			}
			path := fmt.Sprintf("/api/v1/namespaces/%s/pods/%s/status", pod.Get("metadata.namespace").Str, pod.Get("metadata.name").Str)
			c.call(ctx, http.MethodPatch, path, `{"status":{`+status+`}}`)
		}
	}
}
