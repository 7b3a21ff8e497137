package remote

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/xml"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/masterzen/winrm"
	"github.com/masterzen/winrm/soap"

	"github.com/torq-env/torq/grain"
)

// winrmHost takes messages and logins from the winrm library, but follows commands itself: the
// library waits for ever on a silent host, and reads a missing exit code as 0.
type winrmHost struct {
	connection grain.Connection
	url        string
	parameters *winrm.Parameters
	pace       pace

	// These are made anew after a request that went wrong.
	line      *line
	client    *winrm.Client
	transport winrm.Transporter
}

func (h *winrmHost) Close() error {
	if h.line != nil {
		h.line.cut(net.ErrClosed)
	}
	return nil
}

func winrmConnector(c grain.Connection, options Options) (func(context.Context) (Host, error), error) {
	if err := checkWinRM(c); err != nil {
		return nil, err
	}
	scheme, port := "http", 5985
	if c.HTTPS {
		scheme, port = "https", 5986
	}
	c.Host, c.Port, c.User = strings.Trim(c.Host, "[]"), cmp.Or(c.Port, port), cmp.Or(c.User, "Administrator")
	address := hostPort(c.Host, c.Port)
	// A host with no output to give says so after this long, which is the keepalive.
	wait := fmt.Sprintf("PT%.3fS", (options.pace.silence / 3).Seconds())
	return func(ctx context.Context) (Host, error) {
		h := &winrmHost{
			connection: c, url: scheme + "://" + address + "/wsman", pace: options.pace,
			parameters: winrm.NewParameters(wait, "en-US", winrm.DefaultParameters.EnvelopeSize),
		}
		shell, err := h.openShell(ctx)
		if err == nil {
			_, err = h.post(ctx, winrm.NewDeleteShellRequest(h.url, shell, h.parameters))
		}
		if err != nil {
			h.Close()
			return nil, fmt.Errorf("WinRM at %s: %w", address, explainUnreached(c, err))
		}
		return h, nil
	}, nil
}

func checkWinRM(c grain.Connection) error {
	switch {
	case c.BastionHost != "":
		return errors.New("WinRM cannot go through a bastion")
	case !c.HTTPS && (c.CACert != "" || c.Cert != ""):
		return errors.New("`cacert` and `cert` need `https: true`")
	case c.CACert != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(c.CACert)):
		return errors.New("`cacert` must be the text of a certificate in PEM form, not a path")
	case strings.ContainsAny(scriptPath(c.ScriptPath), "\"%\r\n"):
		return errors.New("on Windows, `script-path` cannot hold a quote, a line break, or a % other than in %RAND%")
	case c.Cert != "" || c.Key != "":
		if _, err := tls.X509KeyPair([]byte(c.Cert), []byte(c.Key)); err != nil {
			return fmt.Errorf("`cert` and `key` must be a certificate and its key, in PEM form: %w", err)
		}
	case c.Password == "":
		return errors.New("the connection needs `password`, or `cert` and `key`")
	case !c.HTTPS && !c.UseNTLM && !c.Insecure:
		// NTLM only proves that it knows the password, and the library never falls back on the basic login.
		return errors.New("the password would cross the network unencrypted; set `https: true` or `use-ntlm: true`, or allow that with `insecure: true`")
	}
	return nil
}

func explainUnreached(c grain.Connection, err error) error {
	broken, ok := errors.AsType[*brokenRequest](err)
	if !ok {
		return err
	}
	var untrusted *tls.CertificateVerificationError
	// The library tells a status only in words.
	refused := strings.Contains(err.Error(), "error: 401") || strings.Contains(err.Error(), "HTTP 401")
	switch {
	case errors.As(err, &untrusted):
		return permanent{fmt.Errorf("%w; give its CA as `cacert`, or set `insecure: true`", untrusted.Err)}
	case refused && c.Cert != "":
		return errors.New("it does not accept the client certificate")
	case refused && c.UseNTLM:
		return fmt.Errorf("it does not let %s in with the password", c.User)
	case refused:
		return fmt.Errorf("it does not let %s in with the password, or allows no basic login and needs `use-ntlm: true`", c.User)
	}
	return withoutAddresses(broken.cause)
}

// brokenRequest is one that got no reply in WinRM's own terms.
type brokenRequest struct{ cause error }

func (b *brokenRequest) Error() string {
	return fmt.Sprintf("%v: %v", errLost, withoutAddresses(b.cause))
}
func (b *brokenRequest) Unwrap() []error { return []error{errLost, b.cause} }

func (h *winrmHost) newLine() (err error) {
	c, line := h.connection, newLine()
	dial := func(network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(line, network, address)
		if err == nil {
			line.hold(conn)
		}
		return conn, err
	}
	switch {
	case c.Cert != "":
		h.transport = winrm.NewClientAuthRequestWithDial(dial)
	case c.UseNTLM:
		h.transport = winrm.NewClientNTLMWithDial(dial)
	default:
		h.transport = winrm.NewClientWithDial(dial)
	}
	h.line = line
	h.client, err = winrm.NewClientWithParameters(
		&winrm.Endpoint{Host: c.Host, Port: c.Port, HTTPS: c.HTTPS, Insecure: c.Insecure, CACert: []byte(c.CACert), Cert: []byte(c.Cert), Key: []byte(c.Key)},
		c.User, c.Password, &winrm.Parameters{TransportDecorator: func() winrm.Transporter { return h.transport }})
	return err
}

// reply is what torq reads of any response.
type reply struct {
	XMLName xml.Name `xml:"Envelope"`
	Fault   *fault   `xml:"Body>Fault"`
	Streams []struct {
		Name    string `xml:"Name,attr"`
		Content string `xml:",chardata"`
	} `xml:"Body>ReceiveResponse>Stream"`
	Command struct {
		State    string `xml:"State,attr"`
		ExitCode string `xml:"ExitCode"`
	} `xml:"Body>ReceiveResponse>CommandState"`
	text string
}

type fault struct {
	Code   string `xml:"Code>Subcode>Value"`
	Reason string `xml:"Reason>Text"`
}

func (f *fault) Error() string {
	return "the host says: " + cmp.Or(strings.TrimSpace(f.Reason), f.Code)
}

func (h *winrmHost) post(ctx context.Context, request *soap.SoapMessage) (reply, error) {
	defer request.Free()
	if ctx.Err() != nil {
		return reply{}, context.Cause(ctx)
	}
	if h.line == nil || h.line.Err() != nil {
		if err := h.newLine(); err != nil {
			return reply{}, err
		}
	}
	line := h.line
	bounded, cancel := context.WithTimeoutCause(ctx, h.pace.silence, silentFor(h.pace.silence))
	defer cancel()
	stop := context.AfterFunc(bounded, func() { line.cut(context.Cause(bounded)) })
	text, err := h.transport.Post(h.client, request)
	if !stop() {
		<-line.Done()
	}
	r := reply{text: text}
	if err == nil {
		err = xml.Unmarshal([]byte(text), &r)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return r, context.Cause(ctx)
	case err != nil:
		line.cut(err)
		return r, &brokenRequest{context.Cause(line)}
	case r.Fault != nil:
		return r, r.Fault
	}
	return r, nil
}

func (h *winrmHost) openShell(ctx context.Context) (string, error) {
	r, err := h.post(ctx, winrm.NewOpenShellRequest(h.url, h.parameters))
	if err != nil {
		return "", err
	}
	return winrm.ParseOpenShellResponse(r.text)
}
