package egress

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"testing"
)

// These ask the checks alone. Nothing is dialled.

func TestBarredAddresses(t *testing.T) {
	for address, want := range map[string]bool{
		"169.254.0.1": true, "::ffff:169.254.7.7": true, "fe80::1": true, "fe80::1%eth0": true, "ff02::1": true, "fd00:ec2::254": true,
		"fd20:ce::254": true, "100.100.100.200": true,
		"127.0.0.1": false, "::1": false, "10.0.0.1": false, "192.0.2.1": false, "fd00::1": false, "169.253.0.1": false,
	} {
		resolved := net.JoinHostPort(address, "443")
		_, proxied := Transport().Proxy(&http.Request{URL: &url.URL{Scheme: "https", Host: resolved}})
		for check, err := range map[string]error{"as written": CheckHost(address), "once resolved": Dialer().Control("tcp", resolved, nil), "before a proxy": proxied} {
			if got := errors.Is(err, ErrBarred); got != want {
				t.Errorf("%s, %s: barred is %t", address, check, got)
			}
		}
	}
}

func TestLoopback(t *testing.T) {
	for host, want := range map[string]bool{
		"localhost": true, "LOCALHOST": true, "127.0.0.1": true, "127.8.9.1": true, "::1": true, "::ffff:127.0.0.1": true,
		"localhost.example.com": false, "127.0.0.1.example.com": false, "10.0.0.1": false, "0.0.0.0": false, "": false,
	} {
		if got := IsLoopback(host); got != want {
			t.Errorf("%q: got %t", host, got)
		}
	}
}
