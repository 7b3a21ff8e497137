package hosttest

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/base64"
	"encoding/pem"
	"encoding/xml"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

// The login of every WinRM server.
const (
	WinRMUser     = "Administrator"
	WinRMPassword = "opens-the-window"
)

// Windows' own limits.
const (
	maxCommandLine = 8191
	maxEnvelope    = 153600
)

// WinRM serves the remote shell protocol, with basic, NTLM and certificate logins. sh stands in for cmd.exe.
type WinRM struct {
	Address *net.TCPAddr
	Home    string
	// CACert is the server's certificate, if it has one. It lets in the client that has ClientCert.
	CACert, ClientCert, ClientKey string

	temp     string
	environ  []string
	alive    context.Context
	commands sync.Map
}

// ServeWinRM starts a server.
func ServeWinRM(t T, https bool) *WinRM {
	t.Helper()
	dir := t.TempDir()
	w := &WinRM{Home: t.TempDir(), temp: filepath.Join(dir, "temp")}
	for _, name := range []string{"powershell", "powershell.exe"} {
		must(t, os.Symlink(PowerShell(t), filepath.Join(dir, name)))
	}
	must(t, os.Mkdir(w.temp, 0o700))
	w.environ = append(PowerShellEnviron(dir), "PATH="+dir+":/usr/bin:/bin", "TEMP="+w.temp)
	server := httptest.NewUnstartedServer(w)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Config.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
		return context.WithValue(ctx, ntlmKey{}, &ntlmSession{})
	}
	var stop func()
	w.alive, stop = context.WithCancel(context.Background())
	w.Address = server.Listener.Addr().(*net.TCPAddr)
	if https {
		w.ClientCert, w.ClientKey = clientCertificate(t)
		server.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
		server.StartTLS()
		w.CACert = certificateText(server.Certificate().Raw)
	} else {
		server.Start()
	}
	t.Cleanup(func() {
		stop()
		server.Close()
	})
	return w
}

func certificateText(der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

// ServeHTTP logs a client in, and answers its message.
func (w *WinRM) ServeHTTP(reply http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	ntlm := r.Context().Value(ntlmKey{}).(*ntlmSession)
	user, password, _ := r.BasicAuth()
	authorization := r.Header.Get("Authorization")
	switch token, negotiates := strings.CutPrefix(authorization, "Negotiate "); {
	case negotiates:
		ntlm.negotiate(reply, token)
	case ntlm.in != nil:
		status, text := w.answer(r.Context(), ntlm.unseal(body))
		ntlm.seal(reply, status, text)
	case user == WinRMUser && password == WinRMPassword,
		strings.HasSuffix(authorization, "/https/mutual") && r.TLS != nil && len(r.TLS.PeerCertificates) > 0 &&
			certificateText(r.TLS.PeerCertificates[0].Raw) == w.ClientCert:
		status, text := w.answer(r.Context(), body)
		reply.Header().Set("Content-Type", "application/soap+xml;charset=UTF-8")
		reply.WriteHeader(status)
		fmt.Fprint(reply, text)
	default:
		reply.WriteHeader(http.StatusUnauthorized)
	}
}

const (
	transferActions = "http://schemas.xmlsoap.org/ws/2004/09/transfer/"
	shellActions    = "http://schemas.microsoft.com/wbem/wsman/1/windows/shell/"
	envelope        = `<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope" xmlns:a="http://schemas.xmlsoap.org/ws/2004/08/addressing"
 xmlns:w="http://schemas.dmtf.org/wbem/wsman/1/wsman.xsd" xmlns:rsp="http://schemas.microsoft.com/wbem/wsman/1/windows/shell">
<s:Header><a:Action>%s</a:Action></s:Header><s:Body>%s</s:Body></s:Envelope>`
)

func fault(code, reason string) (int, string) {
	return http.StatusInternalServerError, fmt.Sprintf(envelope, "http://schemas.dmtf.org/wbem/wsman/1/wsman/fault",
		"<s:Fault><s:Code><s:Value>s:Receiver</s:Value><s:Subcode><s:Value>w:"+code+"</s:Value></s:Subcode></s:Code>"+
			"<s:Reason><s:Text>"+reason+"</s:Text></s:Reason></s:Fault>")
}

type commandPart struct {
	ID      string `xml:"CommandId,attr"`
	End     bool   `xml:"End,attr"`
	Content string `xml:",chardata"`
}

func (w *WinRM) answer(ctx context.Context, body []byte) (status int, text string) {
	var request struct {
		Action  string      `xml:"Header>Action"`
		Timeout string      `xml:"Header>OperationTimeout"`
		Shell   string      `xml:"Header>SelectorSet>Selector"`
		Line    string      `xml:"Body>CommandLine>Command"`
		Send    commandPart `xml:"Body>Send>Stream"`
		Receive commandPart `xml:"Body>Receive>DesiredStream"`
		Signal  commandPart `xml:"Body>Signal"`
	}
	if len(body) > maxEnvelope || xml.Unmarshal(body, &request) != nil || len(request.Line) > maxCommandLine {
		return fault("EncodingLimit", "The request is malformed or too long.")
	}
	found, _ := w.commands.Load(request.Shell + cmp.Or(request.Send.ID, request.Receive.ID, request.Signal.ID))
	c, _ := found.(*command)
	switch id := rand.Text(); {
	case request.Action == transferActions+"Create":
		text = `<w:SelectorSet><w:Selector Name="ShellId">` + id + "</w:Selector></w:SelectorSet><rsp:Shell><rsp:ShellId>" + id + "</rsp:ShellId></rsp:Shell>"
	case request.Action == transferActions+"Delete":
	case request.Action == shellActions+"Command":
		started, err := w.start(request.Line)
		if err != nil {
			return fault("InternalError", "The command did not start.")
		}
		w.commands.Store(request.Shell+id, started)
		text = "<rsp:CommandResponse><rsp:CommandId>" + id + "</rsp:CommandId></rsp:CommandResponse>"
	case c == nil:
		return fault("InvalidSelectors", "There is no such command.")
	case path.Base(request.Action) == "Signal":
		c.stop()
		<-c.done
	case path.Base(request.Action) == "Send":
		if _, err := io.Copy(c.input, base64.NewDecoder(base64.StdEncoding, strings.NewReader(request.Send.Content))); err != nil {
			return fault("InternalError", "The pipe is being closed.")
		}
		if request.Send.End {
			c.input.Close()
		}
	case path.Base(request.Action) == "Receive":
		wait, _ := time.ParseDuration(strings.ToLower(strings.TrimPrefix(request.Timeout, "PT")))
		ctx, cancel := context.WithTimeout(ctx, cmp.Or(wait, time.Minute))
		defer cancel()
		select {
		case text = <-c.output:
		case <-c.done:
			text = fmt.Sprintf(`<rsp:CommandState State="%sCommandState/Done"><rsp:ExitCode>%d</rsp:ExitCode></rsp:CommandState>`, shellActions, c.code)
		case <-ctx.Done():
			return fault("TimedOut", "The operation did not end within OperationTimeout.")
		}
		text = "<rsp:ReceiveResponse>" + text + "</rsp:ReceiveResponse>"
	}
	return http.StatusOK, fmt.Sprintf(envelope, request.Action+"Response", text)
}

type command struct {
	input  io.WriteCloser
	output chan string
	stop   func()
	done   chan struct{}
	code   int
}

func (w *WinRM) start(line string) (c *command, err error) {
	if strings.HasSuffix(line, ".cmd") {
		line = "sh " + line
	}
	if _, name, found := strings.Cut(strings.TrimSuffix(line, `"`), `%TEMP%\`); found {
		// Off Windows a backslash parts a path for PowerShell, but not for .NET or sh, so the file needs both names.
		_ = os.Symlink(w.temp+`\`+name, filepath.Join(w.temp, name))
	}
	ctx, stop := context.WithCancel(w.alive)
	c = &command{output: make(chan string), stop: stop, done: make(chan struct{})}
	process := exec.CommandContext(ctx, "sh", "-c", strings.ReplaceAll(line, "%TEMP%", w.temp))
	process.Dir, process.Env, process.SysProcAttr = w.Home, w.environ, &syscall.SysProcAttr{Setsid: true}
	process.Cancel = func() error { return syscall.Kill(-process.Process.Pid, syscall.SIGKILL) }
	process.Stdout, process.Stderr = stream{ctx, "stdout", c.output}, stream{ctx, "stderr", c.output}
	if c.input, err = process.StdinPipe(); err != nil {
		return nil, err
	}
	if err := process.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = process.Wait()
		c.code = process.ProcessState.ExitCode()
		close(c.done)
	}()
	return c, nil
}

type stream struct {
	ctx  context.Context
	name string
	to   chan<- string
}

func (s stream) Write(p []byte) (int, error) {
	select {
	case s.to <- `<rsp:Stream Name="` + s.name + `">` + base64.StdEncoding.EncodeToString(p) + "</rsp:Stream>":
	case <-s.ctx.Done():
	}
	return len(p), nil
}
