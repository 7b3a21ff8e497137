package webtest

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/grain/tool/tooltest"
)

const nginxVersion = "1.31.1"

// nginxConfig has nginx's defaults, buffering among them, but for the one header that the manual asks for.
const nginxConfig = `daemon off;
master_process off;
user root root; # ignored unless root runs it, and then nginx would want a group named nobody
pid nginx.pid;
events {}
http {
  access_log off;
  client_body_temp_path body;
  proxy_temp_path proxy;
  fastcgi_temp_path fastcgi;
  uwsgi_temp_path uwsgi;
  scgi_temp_path scgi;
  server {
    listen %s ssl;
    ssl_certificate tls.pem;
    ssl_certificate_key tls.pem;
    location / {
      proxy_pass %s;
      proxy_set_header Host $http_host;
    }
  }
}
`

// NewBehindProxy is New with nginx in front, which ends TLS on loopback. The URL is nginx's, and only a Browser trusts it.
func NewBehindProxy(t testing.TB) *Server {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	Check(t, err)
	defer listener.Close()
	socket, err := listener.File()
	Check(t, err)
	defer socket.Close()
	public := "https://" + listener.Addr().String()
	s := New(t, func(c *engine.Config) { c.PublicURL = public })

	certSource := httptest.NewTLSServer(nil)
	certSource.Close()
	key, err := x509.MarshalPKCS8PrivateKey(certSource.TLS.Certificates[0].PrivateKey)
	s.certificate = certSource.Certificate()
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.certificate.Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	dir := t.TempDir()
	Check(t, err, os.WriteFile(filepath.Join(dir, "tls.pem"), both, 0o600),
		os.WriteFile(filepath.Join(dir, "nginx.conf"), fmt.Appendf(nil, nginxConfig, listener.Addr(), s.URL), 0o600))

	prefix, err := tooltest.Conda("nginx-"+nginxVersion, "nginx=="+nginxVersion)
	Check(t, err)
	nginx := exec.Command(filepath.Join(prefix, "sbin", "nginx"), "-p", dir, "-c", filepath.Join(dir, "nginx.conf"), "-e", "stderr")
	// It inherits the socket, so there is no port to race for and no start to wait for.
	nginx.Env, nginx.ExtraFiles, nginx.Stderr = []string{"NGINX=3;"}, []*os.File{socket}, t.Output()
	Check(t, nginx.Start())
	t.Cleanup(func() {
		_ = nginx.Process.Kill()
		_ = nginx.Wait()
	})
	s.URL = public
	return s
}
