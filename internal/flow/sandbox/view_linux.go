package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	base       = "/sandbox"
	ownFolder  = base + "/work"
	tempFolder = base + "/tmp"
)

// system is what every script may read. Of /etc it has only what is no secret, as root owns all of that.
const system = `/usr /bin /sbin /lib /lib32 /lib64 /nix/store /run/current-system/sw /home/linuxbrew/.linuxbrew
	/sys/devices/system/cpu /etc/alternatives /etc/ld.so.cache /etc/localtime /etc/timezone /etc/os-release
	/etc/passwd /etc/group /etc/nsswitch.conf /etc/hosts /etc/resolv.conf /etc/services /etc/protocols
	/etc/mime.types /etc/fonts /etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/ca-certificates
	/etc/pki/tls/certs /etc/pki/tls/cert.pem /etc/pki/ca-trust`

const devices = "/dev/null /dev/zero /dev/full /dev/random /dev/urandom"

const (
	writable = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	readOnly = writable | unix.MOUNT_ATTR_RDONLY
	device   = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_RDONLY
)

// A view is the file system that a script sees: an empty one in memory, with parts of the machine's in it.
type view struct {
	mounts []mount
	links  map[string]string
}

type mount struct {
	at     string
	tree   int // a detached mount
	folder bool
	blank  bool // it hides what is there
}

// buildView replaces this process's file system with the job's view.
func buildView(job Job) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("mount: %w", err)
	}
	v := view{links: map[string]string{
		"/dev/fd": "/proc/self/fd", "/dev/stdin": "fd/0", "/dev/stdout": "fd/1", "/dev/stderr": "fd/2",
	}}
	if err := v.gather(job); err != nil {
		return err
	}
	if err := enterEmptyRoot(job.Memory); err != nil {
		return fmt.Errorf("mount: %w", err)
	}
	for _, dir := range scratch() {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	return errors.Join(v.attach(), os.WriteFile(filepath.Join(base, job.Name), []byte(job.Code), 0o400))
}

// scratch lists the folders that are the script's own.
func scratch() []string { return []string{ownFolder, tempFolder, "/tmp", "/dev/shm"} }

// gather takes hold of all that the view is to have. Of two mounts at one place, the later is seen.
func (v *view) gather(job Job) (err error) {
	for _, path := range job.Hidden {
		err = errors.Join(err, v.hide(path))
	}
	for _, path := range append(strings.Fields(system), job.Runtime...) {
		err = errors.Join(err, v.expose(path, readOnly))
	}
	for path := range strings.FieldsSeq(devices) {
		err = errors.Join(err, v.expose(path, device))
	}
	for _, grant := range job.Grants {
		attributes := uint64(readOnly)
		if grant.Write {
			attributes = writable
		}
		err = errors.Join(err, v.bind(grant.Path, grant.Path, attributes))
		if grant.Alias == "" || grant.Alias == "." {
			continue
		}
		alias := filepath.Join(ownFolder, grant.Alias)
		err = errors.Join(err, v.bind(grant.Path, alias, attributes))
		for _, path := range job.Hidden {
			if rest, inside := strings.CutPrefix(path, grant.Path+"/"); inside {
				err = errors.Join(err, v.hide(filepath.Join(alias, rest)))
			}
		}
	}
	return err
}

// expose adds a path, if it exists, with the symbolic links on the way to it.
func (v *view) expose(path string, attributes uint64) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil //nolint:nilerr // no machine has all of them
	}
	v.keepLinks(path)
	if slices.ContainsFunc(v.mounts, func(m mount) bool { return !m.blank && m.at == target }) {
		return nil
	}
	return v.bind(target, target, attributes)
}

func (v *view) keepLinks(path string) {
	for ; path != "/"; path = filepath.Dir(path) {
		target, err := os.Readlink(path)
		if err != nil {
			continue
		}
		dir, _ := filepath.EvalSymlinks(filepath.Dir(path))
		if at := filepath.Join(dir, filepath.Base(path)); v.links[at] == "" {
			if v.links[at] = target; !filepath.IsAbs(target) {
				target = filepath.Join(dir, target)
			}
			v.keepLinks(filepath.Clean(target))
		}
	}
}

// bind follows no link, as another script may have put one there since the path was checked.
func (v *view) bind(path, at string, attributes uint64) error {
	source, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return &fs.PathError{Op: "open", Path: path, Err: err}
	}
	defer unix.Close(source)
	const whole = unix.AT_EMPTY_PATH | unix.AT_RECURSIVE
	tree, err := unix.OpenTree(source, "", whole|unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	var info unix.Stat_t
	if err = cmp.Or(err, unix.Fstat(source, &info), unix.MountSetattr(tree, "", whole, &unix.MountAttr{Attr_set: attributes})); err != nil {
		return &fs.PathError{Op: "mount", Path: path, Err: err}
	}
	v.mounts = append(v.mounts, mount{at: at, tree: tree, folder: info.Mode&unix.S_IFMT == unix.S_IFDIR})
	return nil
}

func (v *view) hide(path string) error {
	if slices.Contains([]string{"/", "/usr", "/dev", base}, path) {
		return nil // a home or workspace here has nothing of its own in the view
	}
	blank, err := unix.Fsopen("tmpfs", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return os.NewSyscallError("fsopen", err)
	}
	defer unix.Close(blank)
	if err := unix.FsconfigCreate(blank); err != nil {
		return os.NewSyscallError("fsconfig", err)
	}
	tree, err := unix.Fsmount(blank, unix.FSMOUNT_CLOEXEC, writable)
	v.mounts = append(v.mounts, mount{at: path, tree: tree, folder: true, blank: true})
	return os.NewSyscallError("fsmount", err)
}

// enterEmptyRoot leaves the machine's file system for one that has only this namespace's /proc.
func enterEmptyRoot(size int64) error {
	const flags = unix.MS_NOSUID | unix.MS_NODEV
	// Any folder would do to mount it on, and every machine has this one.
	if err := unix.Mount("tmpfs", "/dev", "tmpfs", flags, fmt.Sprint("mode=755,size=", size)); err != nil {
		return err
	}
	if err := cmp.Or(os.Chdir("/dev"), os.Mkdir("/dev/proc", 0o700),
		unix.Mount("proc", "/dev/proc", "proc", flags|unix.MS_NOEXEC|unix.MS_RDONLY, "")); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return err
	}
	return cmp.Or(unix.Unmount(".", unix.MNT_DETACH), os.Chdir("/"))
}

// attach puts each mount in its place, the outer ones first, and then seals the blank ones.
func (v *view) attach() (err error) {
	slices.SortStableFunc(v.mounts, func(a, b mount) int { return cmp.Compare(a.at, b.at) })
	for _, m := range v.mounts {
		if failure := m.attach(); failure != nil {
			return &fs.PathError{Op: "mount", Path: m.at, Err: failure}
		}
	}
	for at, target := range v.links {
		if _, missing := os.Lstat(at); missing != nil {
			err = errors.Join(err, os.MkdirAll(filepath.Dir(at), 0o700), os.Symlink(target, at))
		}
	}
	for _, m := range v.mounts {
		if m.blank {
			err = errors.Join(err, unix.MountSetattr(m.tree, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: readOnly}))
		}
	}
	return err
}

func (m mount) attach() error {
	if _, err := os.Stat(m.at); err != nil {
		if m.folder {
			err = os.MkdirAll(m.at, 0o700)
		} else {
			err = cmp.Or(os.MkdirAll(filepath.Dir(m.at), 0o700), os.WriteFile(m.at, nil, 0o600))
		}
		if err != nil {
			return err
		}
	}
	return unix.MoveMount(m.tree, "", unix.AT_FDCWD, m.at, unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_SYMLINKS)
}
