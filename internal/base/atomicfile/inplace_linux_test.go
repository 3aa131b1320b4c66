package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// accessList is an access control list as Linux stores it, which lets user 1234 write too.
const accessList = "\x02\x00\x00\x00" + "\x01\x00\x06\x00\xff\xff\xff\xff" + "\x02\x00\x06\x00\xd2\x04\x00\x00" +
	"\x04\x00\x04\x00\xff\xff\xff\xff" + "\x10\x00\x06\x00\xff\xff\xff\xff" + "\x20\x00\x00\x00\xff\xff\xff\xff"

func attributesOf(t *testing.T, path string) map[string]string {
	t.Helper()
	f, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	attributes, _ := extendedOf(f)
	return attributes
}

func TestAttributesAreKept(t *testing.T) {
	for name, write := range map[string]func(string) error{
		"Write":   func(path string) error { return Write(path, strings.NewReader("b")) },
		"Replace": func(path string) error { return lock(t, path).Replace(strings.NewReader("b")) },
	} {
		path, plain := newFile(t, "a"), newFile(t, "a")
		err := errors.Join(
			unix.Setxattr(path, "user.origin", []byte("lab"), 0), unix.Setxattr(path, "system.posix_acl_access", []byte(accessList), 0),
			unix.Setxattr(filepath.Dir(plain), "system.posix_acl_default", []byte(accessList), 0))
		if errors.Is(err, unix.ENOTSUP) {
			t.Skip("this file system has no extended attributes")
		}
		_ = os.Chown(path, 1234, 5678) // only root may
		var before, after unix.Stat_t
		if err := errors.Join(err, unix.Stat(path, &before), write(path), write(plain), unix.Stat(path, &after)); err != nil {
			t.Fatal(err)
		}
		if got := attributesOf(t, path); got["user.origin"] != "lab" || got["system.posix_acl_access"] != accessList {
			t.Errorf("%s left %q", name, got)
		}
		if before.Uid != after.Uid || before.Gid != after.Gid || before.Mode != after.Mode {
			t.Errorf("%s made %+v into %+v", name, before, after)
		}
		if attributesOf(t, plain)["system.posix_acl_access"] != "" {
			t.Errorf("%s opened a file to those in its folder's list", name)
		}
	}
}

func TestWriteInPlaceThatWasCutShort(t *testing.T) {
	const old, next = "the old text", "a new and longer text"
	for found, want := range map[string]string{
		old: old, next: next, "a new d text": old, "a new and longer\x00\x00": old, "an editor's save": "an editor's save",
	} {
		path := newFile(t, found)
		second := filepath.Join(filepath.Dir(path), "second")
		info, err := os.Stat(path)
		err = errors.Join(err, os.Link(path, second),
			os.WriteFile(companion(path, info, "old"), []byte(old), 0o600), os.WriteFile(companion(path, info, "new"), []byte(next), 0o600))
		if err != nil || !Unfinished(second, info) {
			t.Fatal("the write is not seen to be unfinished: ", err)
		}
		lock(t, second)
		if err := os.Remove(second); err != nil {
			t.Fatal(err)
		}
		holds(t, path, want)
	}
}
