// Package loopback tells the hosts that are reached without leaving this machine.
package loopback

import (
	"net"
	"strings"
)

// Is reports whether a name or an address, with no port, is loopback. It resolves no name, as the answer could change.
func Is(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
