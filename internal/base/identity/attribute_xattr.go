//go:build linux || darwin

package identity

import "golang.org/x/sys/unix"

func attribute(path, name string) string {
	value := make([]byte, 64)
	n, err := unix.Getxattr(path, name, value)
	if err != nil {
		return ""
	}
	return string(value[:n])
}

// setAttribute does nothing on a disk that has no attributes.
func setAttribute(path, name, value string) { _ = unix.Setxattr(path, name, []byte(value), 0) }
