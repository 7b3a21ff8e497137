// Package egress guards the connections that the server makes to addresses which its users choose: those of webhooks
// and git hosts. It bars link-local addresses and the clouds' metadata services, which would lend out the server's identity.
package egress

import (
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
)

// ErrBarred is a connection that was not tried.
var ErrBarred = errors.New("its address is link-local or a cloud's metadata service, which torq never calls")

// otherMetadata are the metadata services that are not link-local: AWS's and Google's over IPv6, and Alibaba's.
var otherMetadata = []netip.Addr{netip.MustParseAddr("fd00:ec2::254"), netip.MustParseAddr("fd20:ce::254"), netip.MustParseAddr("100.100.100.200")}

// CheckHost refuses a host that is written as a barred address. A name passes, until [Dialer] has resolved it.
func CheckHost(host string) error {
	address, notAnAddress := netip.ParseAddr(host)
	address = address.Unmap().WithZone("")
	if notAnAddress == nil && (address.IsLinkLocalUnicast() || address.IsLinkLocalMulticast() || slices.Contains(otherMetadata, address)) {
		return ErrBarred
	}
	return nil
}

// Dialer sees each address after its name is resolved, so no name or redirect can lead around it.
func Dialer() *net.Dialer {
	return &net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		to, err := netip.ParseAddrPort(address)
		if err != nil {
			return ErrBarred
		}
		return CheckHost(to.Addr().String())
	}}
}

// Transport dials with [Dialer]. Only HTTPS goes through a proxy: that dials unchecked, and metadata services speak plain HTTP.
func Transport() *http.Transport {
	return &http.Transport{DialContext: Dialer().DialContext, Proxy: func(request *http.Request) (*url.URL, error) {
		if err := CheckHost(request.URL.Hostname()); err != nil || request.URL.Scheme != "https" {
			return nil, err
		}
		return http.ProxyFromEnvironment(request)
	}}
}

// IsLoopback reports whether a host's name or address is this machine's own, so that plain HTTP to it crosses no network.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.Unmap().IsLoopback()
}
