package remote

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/hosttest"
	"github.com/torq-env/torq/grain/internal/hook"
)

func serveWinRM(t *testing.T, https bool) (*hosttest.WinRM, grain.Connection) {
	server := hosttest.ServeWinRM(t, https)
	return server, grain.Connection{
		Type: grain.WinRM, Host: "127.0.0.1", Port: server.Address.Port, Password: hosttest.WinRMPassword, HTTPS: https, CACert: server.CACert,
		Insecure: !https,
	}
}

func TestWinRMLogins(t *testing.T) {
	t.Parallel()
	for _, https := range []bool{false, true} {
		_, c := serveWinRM(t, https)
		for _, c.UseNTLM = range []bool{false, true} {
			dial(t, c, Options{})
			wrong := c
			wrong.Password = "wrong"
			wantRefusal(t, wrong, Options{}, "does not let Administrator in")
		}
	}
	server, c := serveWinRM(t, true)
	c.CACert = ""
	wantRefusal(t, c, Options{Waiting: func(what string) { t.Fatal(what) }}, "`cacert`")
	c.Insecure, c.Password, c.Cert, c.Key = true, "", server.ClientCert, server.ClientKey
	dial(t, c, Options{})
	other, _ := serveWinRM(t, true)
	c.Cert, c.Key = other.ClientCert, other.ClientKey
	wantRefusal(t, c, Options{}, "does not accept the client certificate")
}

func TestWinRMScripts(t *testing.T) {
	t.Parallel()
	server, c := serveWinRM(t, false)
	c.UseNTLM = true
	host := dial(t, c, Options{})
	long := grain.Command{Script: "#" + strings.Repeat("x", 200<<10) + "\n$torq_value_1; exit 7", Values: []grain.Value{{JSON: []byte(`"it's $é"`)}}}
	if output := wantExit(t, host, string(hook.Inline(grain.PowerShell, []grain.Command{long})), 7); output != "it's $é\n" {
		t.Errorf("got %q", output)
	}
	wantExit(t, host, "throw 'no'", 1)
	wantCancel(t, host, "Set-Content pid $PID; 'started'; Start-Sleep 600")
	eventually(t, "the scripts were stopped and removed", func() bool {
		left := tree(t, server.Home)
		return len(left) == 1 && exec.Command("sh", "-c", "grep -q pwsh /proc/"+strings.TrimSpace(left["pid"])+"/maps").Run() != nil
	})
}

func TestWinRMUploads(t *testing.T) {
	t.Parallel()
	server, c := serveWinRM(t, true)
	checkUploads(t, dial(t, c, Options{}), server.Home)
}

func TestWinRMInterruptions(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"cut", "silence"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, c := serveWinRM(t, false)
			relay := hosttest.NewRelay(t, server.Address)
			c.Port = relay.Port
			options, interrupt := Options{pace: quick, Waiting: func(string) { relay.Open() }}, relay.Cut
			if name == "silence" {
				options.pace.silence, options.pace.tidy, interrupt = 4*time.Second, 10*time.Millisecond, relay.Mute
			}
			wantLost(t, dial(t, c, options), "'started'; Start-Sleep 600", interrupt)
		})
	}
}

func TestWinRMSendsNoPasswordInClearUnlessTold(t *testing.T) {
	t.Parallel()
	_, c := serveWinRM(t, false)
	c.Insecure = false
	wantRefusal(t, c, Options{Waiting: func(what string) { t.Fatal(what) }}, "`insecure: true`")
	c.UseNTLM = true
	dial(t, c, Options{})

	// NTLM does not fall back on the basic login for a host that asks for that.
	basic := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, _, sent := r.BasicAuth(); sent {
			t.Error("the password was sent")
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="WSMAN"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer basic.Close()
	c.Port = basic.Listener.Addr().(*net.TCPAddr).Port
	wantRefusal(t, c, Options{}, "did not include a Negotiate, Kerberos, or NTLM token")
}
