package main

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"

	"github.com/torq-env/torq/cmd/torq/internal/profile"
	"github.com/torq-env/torq/grain/egress"
)

var errPlainHTTP = errors.New("is plain HTTP, on which tokens and passwords cross the network in clear, so nothing was sent; " +
	"use https, or allow it with --insecure-http or TORQ_INSECURE_HTTP=1")

// allowsPlainHTTP reports whether --insecure-http, or else its variable, is true.
func (s *settings) allowsPlainHTTP() bool {
	allowed, _ := strconv.ParseBool(os.Getenv("TORQ_INSECURE_HTTP"))
	return s.insecureFlag || allowed
}

// checkPlainHTTP refuses a list of servers if any would be sent a token or a password in clear. A saved login that
// allowed that holds for its own servers.
func (s *settings) checkPlainHTTP(list string, saved profile.Profile) error {
	for _, server := range profile.URLs(list) {
		if isInClear(server) && !s.allowsPlainHTTP() && !saved.For(server).InsecureHTTP {
			return usage(fmt.Errorf("%s %w", server, errPlainHTTP))
		}
	}
	return nil
}

func isInClear(server string) bool {
	address, err := url.Parse(server)
	return err == nil && address.Scheme == "http" && address.Host != "" && !egress.IsLoopback(address.Hostname())
}
