//go:build linux || darwin

package atomicfile

import (
	"maps"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// copyExtended gives a file just the extended attributes of another, and reports whether it could.
// On Linux those include the access control list.
func copyExtended(to, from *os.File) bool {
	want, whole := extendedOf(from)
	has, _ := extendedOf(to)
	if maps.Equal(want, has) {
		return whole
	}
	for name := range has {
		if _, wanted := want[name]; !wanted && unix.Fremovexattr(int(to.Fd()), name) != nil && !strings.HasPrefix(name, "com.apple.") {
			whole = false
		}
	}
	for name, value := range want {
		if now, ok := has[name]; (!ok || now != value) && unix.Fsetxattr(int(to.Fd()), name, []byte(value), 0) != nil {
			whole = false
		}
	}
	return whole
}

func extendedOf(f *os.File) (attributes map[string]string, whole bool) {
	fd := int(f.Fd())
	names, _ := sized(func(into []byte) (int, error) { return unix.Flistxattr(fd, into) }) // some file systems have none
	attributes, whole = map[string]string{}, true
	for name := range strings.FieldsFuncSeq(names, func(r rune) bool { return r == 0 }) {
		value, err := sized(func(into []byte) (int, error) { return unix.Fgetxattr(fd, name, into) })
		if err != nil {
			whole = false
			continue
		}
		attributes[name] = value
	}
	return attributes, whole
}

// sized makes a call that gives the size of its answer when it has no buffer.
func sized(call func(into []byte) (int, error)) (string, error) {
	size, err := call(nil)
	if err != nil || size == 0 {
		return "", err
	}
	buffer := make([]byte, size)
	if size, err = call(buffer); err != nil {
		return "", err
	}
	return string(buffer[:size]), nil
}
