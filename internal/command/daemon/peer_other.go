//go:build !linux

package daemon

import "net"

func peer(net.Conn) int { return 0 }
