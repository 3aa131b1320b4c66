//go:build unix

package identity

import (
	"io/fs"
	"os"
	"reflect"
	"slices"
	"syscall"
)

func plainStat(path string) (stat, fs.FileMode, error) {
	info, err := os.Stat(path)
	if err != nil {
		return stat{}, 0, err
	}
	sys := info.Sys().(*syscall.Stat_t)
	return stat{
		Device: uint64(sys.Dev), Inode: sys.Ino, Size: info.Size(), Modified: info.ModTime().UnixNano(), //nolint:unconvert // its type differs between systems
		Born: timeIn(sys, "Birthtimespec"), Changed: timeIn(sys, "Ctim", "Ctimespec"),
	}, info.Mode().Type(), nil
}

// timeIn reads a time for which each system has its own name, if it has it at all.
func timeIn(sys *syscall.Stat_t, names ...string) int64 {
	field := reflect.ValueOf(sys).Elem().FieldByNameFunc(func(name string) bool { return slices.Contains(names, name) })
	if !field.IsValid() {
		return 0
	}
	return max(field.Addr().Interface().(*syscall.Timespec).Nano(), 0)
}
