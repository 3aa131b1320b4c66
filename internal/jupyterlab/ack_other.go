//go:build !linux

package jupyterlab

import "net"

func prompt(conn net.Conn) net.Conn { return conn }
