package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/cmd/torq/internal/profile"
)

const (
	// answerPatience is how long one of several servers may take to show that it is up.
	answerPatience = 3 * time.Second
	maxCACert      = 1 << 20
)

// remote settles how to call a server that is not the local one. The profile fills in what the
// flags and variables leave out, but only for its own servers.
func (s *settings) remote(ctx context.Context) (client.Config, error) {
	given := s.config()
	saved, err := profile.Load()
	if err != nil && (given.URL == "" || given.Token == "") {
		return given, err
	}
	caCert, err := s.caCert()
	if err != nil {
		return given, err
	} else if err := s.checkPlainHTTP(cmp.Or(given.URL, saved.URL), saved); err != nil {
		return given, err
	}
	return firstToAnswer(ctx, cmp.Or(given.URL, saved.URL), func(url string) (client.Config, error) {
		own := saved.For(url)
		web, err := newHTTPClient(cmp.Or(caCert, own.CACert))
		return client.Config{URL: url, Token: cmp.Or(given.Token, own.Token), Space: cmp.Or(given.Space, own.Space), HTTP: web}, err
	})
}

// firstToAnswer chooses among a list of servers. A single server is chosen without a call.
func firstToAnswer(ctx context.Context, list string, configure func(url string) (client.Config, error)) (client.Config, error) {
	urls := profile.URLs(list)
	if len(urls) == 0 {
		return client.Config{}, usage(fmt.Errorf("%q names no server; give a URL such as https://torq.example.com", list))
	}
	var failures []error
	for _, url := range urls {
		config, err := configure(url)
		if err == nil {
			_, err = client.New(config)
		}
		if err != nil || len(urls) == 1 {
			return config, usage(err)
		}
		limited, cancel := context.WithTimeout(ctx, answerPatience)
		err = reachable(limited, config)
		if cancel(); err == nil || ctx.Err() != nil {
			return config, ctx.Err()
		}
		failures = append(failures, fmt.Errorf("  %s: %s", url, explainUnreachable(err).Error()))
	}
	return client.Config{}, fmt.Errorf("none of the servers answers:\n%w", errors.Join(failures...))
}

// reachable asks without a token, so a server that is up refuses.
func reachable(ctx context.Context, config client.Config) error {
	api, err := client.New(client.Config{URL: config.URL, HTTP: config.HTTP})
	if err == nil {
		_, err = api.Identity(ctx)
	}
	if refusedWith(err, http.StatusUnauthorized) {
		return nil
	}
	return err
}

// caCert returns the PEM that --ca-cert or its variable names, if any.
func (s *settings) caCert() (string, error) {
	path := cmp.Or(s.caCertFlag, os.Getenv("TORQ_CA_CERT"))
	if path == "" {
		return "", nil
	}
	text, err := readFile(path, maxCACert)
	if err == nil && !x509.NewCertPool().AppendCertsFromPEM(text) {
		err = errors.New("it holds no certificate in PEM")
	}
	if err != nil {
		return "", usage(fmt.Errorf("the CA certificate %s: %w; check --ca-cert and TORQ_CA_CERT", path, err))
	}
	return string(text), nil
}

// newHTTPClient trusts caCert besides the system's roots. It follows no redirect, which could lead a token or a password elsewhere.
func newHTTPClient(caCert string) (*http.Client, error) {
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
