package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"time"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/cmd/torq/internal/profile"
	"github.com/torq-env/torq/grain/egress"
)

const (
	// probeTimeout is how long one of several servers may take to show that it is up.
	probeTimeout = 3 * time.Second
	maxCACert    = 1 << 20
)

// remote configures a client of a server that is not the local one. The profile fills in what the flags and variables
// leave out, but only for its own servers.
func (s *settings) remote(ctx context.Context) (client.Config, error) {
	given := s.Config()
	saved, err := profile.Load()
	if err != nil && (given.URL == "" || given.Token == "") {
		return given, err
	}
	caCert, err := s.CACert()
	if err != nil {
		return given, err
	}
	config, err := s.ChooseServer(ctx, cmp.Or(given.URL, saved.URL), caCert, saved)
	own := saved.For(config.URL)
	config.Token, config.Space = cmp.Or(given.Token, own.Token), cmp.Or(given.Space, own.Space)
	return config, err
}

// ChooseServer returns the URL and the HTTP client for the first of a list of servers that answers. A single server is
// chosen without a call.
func (s *settings) ChooseServer(ctx context.Context, list, caCert string, saved profile.Profile) (client.Config, error) {
	if err := s.CheckPlainHTTP(list, saved); err != nil {
		return client.Config{}, err
	}
	urls := profile.URLs(list)
	if len(urls) == 0 {
		return client.Config{}, Usagef("%q names no server; give a URL such as https://torq.example.com", list)
	}
	var failures []error
	for _, url := range urls {
		web, err := NewHTTPClient(cmp.Or(caCert, saved.For(url).CACert))
		config := client.Config{URL: url, HTTP: web}
		if err == nil {
			_, err = client.New(config)
		}
		if err != nil || len(urls) == 1 {
			return config, Usage(err)
		}
		limited, cancel := context.WithTimeout(ctx, probeTimeout)
		err = Reachable(limited, config)
		cancel()
		if err == nil || ctx.Err() != nil {
			return config, ctx.Err()
		}
		failures = append(failures, fmt.Errorf("  %s: %s", url, ExplainUnreachable(err).Error()))
	}
	return client.Config{}, fmt.Errorf("none of the servers answers:\n%w", errors.Join(failures...))
}

// Reachable checks that a server is up. It sends no token, so it expects a 401.
func Reachable(ctx context.Context, config client.Config) error {
	api, err := client.New(client.Config{URL: config.URL, HTTP: config.HTTP})
	if err == nil {
		_, err = api.Identity(ctx)
	}
	if HasStatus(err, http.StatusUnauthorized) {
		return nil
	}
	return err
}

// CACert returns the PEM that --ca-cert or its variable names, if any.
func (s *settings) CACert() (string, error) {
	path := cmp.Or(s.caCertFlag, os.Getenv("TORQ_CA_CERT"))
	if path == "" {
		return "", nil
	}
	text, err := ReadFile(path, maxCACert)
	if err == nil && !x509.NewCertPool().AppendCertsFromPEM(text) {
		err = errors.New("it holds no certificate in PEM")
	}
	if err != nil {
		return "", Usagef("the CA certificate %s: %w; check --ca-cert and TORQ_CA_CERT", path, err)
	}
	return string(text), nil
}

// NewHTTPClient trusts caCert besides the system's roots. It follows no redirect, which could lead a token or a password elsewhere.
func NewHTTPClient(caCert string) (*http.Client, error) {
	web := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	if caCert == "" {
		return web, nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM([]byte(caCert)) {
		return nil, errors.New("the profile's CA certificate is damaged; run `torq login` with --ca-cert")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig, web.Transport = &tls.Config{RootCAs: roots}, transport
	return web, nil
}

// ErrPlainHTTP follows the URL that it refuses.
var ErrPlainHTTP = errors.New("is plain HTTP, on which tokens and passwords cross the network in clear, so nothing was sent; " +
	"use https, or allow it with --insecure-http or TORQ_INSECURE_HTTP=1")

// AllowsPlainHTTP reports whether --insecure-http, or else its variable, is true.
func (s *settings) AllowsPlainHTTP() bool {
	allowed, _ := strconv.ParseBool(os.Getenv("TORQ_INSECURE_HTTP"))
	return s.insecureFlag || allowed
}

// CheckPlainHTTP refuses a list of servers if any would be sent a token or a password in clear. A saved login that
// allowed that holds for its own servers.
func (s *settings) CheckPlainHTTP(list string, saved profile.Profile) error {
	for _, server := range profile.URLs(list) {
		if IsPlainHTTP(server) && !s.AllowsPlainHTTP() && !saved.For(server).InsecureHTTP {
			return Usagef("%s %w", server, ErrPlainHTTP)
		}
	}
	return nil
}

// IsPlainHTTP reports whether a URL is plain HTTP beyond loopback.
func IsPlainHTTP(server string) bool {
	address, err := url.Parse(server)
	return err == nil && address.Scheme == "http" && address.Host != "" && !egress.IsLoopback(address.Hostname())
}
