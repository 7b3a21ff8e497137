package e2e

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/torq-env/torq/grain/tool/tooltest"
)

// serveCloud runs the configuration's cloud until the test ends, and returns the variables that lead to it. The sides take turns in it.
func serveCloud(t *testing.T, c configuration) (environ []string) {
	t.Helper()
	switch c.setting("cloud") {
	case "aws":
		for name, value := range serveMoto(t) {
			environ = append(environ, name+"="+value)
		}
	case "kubernetes":
		environ = append(environ, "KUBE_CONFIG_PATH="+serveKubernetes(t))
	}
	return environ
}

// serveKubernetes runs kube-apiserver on etcd, with no controller and no node, and returns its kubeconfig.
func serveKubernetes(t *testing.T) string {
	t.Helper()
	prefix, err := tooltest.Conda("kubernetes-1.34.3", "kubernetes-server==1.34.3", "etcd==3.4.16")
	must(t, err)
	dir, token, api := t.TempDir(), rand.Text(), freeAddress(t)
	clients, peers := "http://"+freeAddress(t).String(), "http://"+freeAddress(t).String()
	etcd := exec.Command(filepath.Join(prefix, "bin", "etcd"), "--data-dir", filepath.Join(dir, "etcd"), "--listen-client-urls", clients,
		"--advertise-client-urls", clients, "--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "default="+peers)
	serve(t, etcd, get(clients+"/health"))

	// httptest has a certificate for 127.0.0.1, and a client that trusts it.
	certSource := httptest.NewTLSServer(nil)
	defer certSource.Close()
	file := func(name string) string { return filepath.Join(dir, name) }
	err = errors.Join(writeKeyPair(certSource.TLS.Certificates[0], file("cert"), file("key")),
		os.WriteFile(file("tokens"), []byte(token+",tester,tester,system:masters\n"), 0o600),
		os.WriteFile(file("config"), fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "Config", "current-context": "test",
			"clusters": [{"name": "test", "cluster": {"server": "https://%s", "certificate-authority": %q}}],
			"users": [{"name": "test", "user": {"token": %q}}], "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}]}`,
			api, file("cert"), token), 0o600))
	must(t, err)
	server := exec.Command(filepath.Join(prefix, "bin", "kube-apiserver"), "--etcd-servers", clients, "--bind-address", "127.0.0.1",
		"--advertise-address", "127.0.0.1", "--endpoint-reconciler-type", "none", "--secure-port", fmt.Sprint(api.Port),
		"--tls-cert-file", file("cert"), "--tls-private-key-file", file("key"), "--token-auth-file", file("tokens"),
		"--service-account-issuer", "https://kubernetes.test", "--service-account-key-file", file("key"),
		"--service-account-signing-key-file", file("key"), "--service-cluster-ip-range", "10.0.0.0/24")
	serve(t, server, func() (*http.Response, error) {
		request, _ := http.NewRequest(http.MethodGet, "https://"+api.String()+"/api/v1/namespaces/default", nil)
		request.Header.Set("Authorization", "Bearer "+token)
		return certSource.Client().Do(request)
	})
	return file("config")
}
