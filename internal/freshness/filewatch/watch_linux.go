package filewatch

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

const (
	changes = unix.IN_MODIFY | unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVED_FROM | unix.IN_MOVED_TO
	events  = changes | unix.IN_OPEN | unix.IN_ACCESS | unix.IN_CLOSE_WRITE

	// mostWatches leaves the rest of the user's allowance to their editor.
	mostWatches = 20_000
	// pause lets events gather. Linux merges those that repeat, so a file that is read in small pieces costs little.
	pause = 5 * time.Millisecond
)

// A Watcher follows one folder and all the data below it, through inotify. A nil Watcher sees nothing.
type Watcher struct {
	root  string
	skip  []string
	users int // guarded by shared
	file  *os.File

	mu         sync.Mutex
	fd         int                // -1 once closed
	paths      map[int32][]string // by watch; links give a folder several
	partial    bool               // some folders have no watch
	recordings []*Recording
	buffer     [64 << 10]byte
}

// A Recording collects the uses of files from Watcher.Record to Stop.
type Recording struct {
	watcher *Watcher
	uses    map[string]Use
	missed  bool
}

// shared holds one Watcher for each root, as a user may have only 128 of them.
var shared struct {
	sync.Mutex
	byRoot map[string]*Watcher
}

// Watch starts following a folder, apart from those in `skip`. It returns nil if the system refuses.
func Watch(root string, skip ...string) *Watcher {
	shared.Lock()
	defer shared.Unlock()
	if w := shared.byRoot[root]; w != nil {
		w.users++
		return w
	}
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil
	}
	w := &Watcher{root: root, skip: skip, users: 1, paths: map[int32][]string{}, fd: fd, file: os.NewFile(uintptr(fd), "inotify")}
	if shared.byRoot == nil {
		shared.byRoot = map[string]*Watcher{}
	}
	shared.byRoot[root] = w
	w.mu.Lock() // a recording waits for the watches, and a kernel's start does not
	go func() {
		w.watchAll()
		w.mu.Unlock()
		w.follow()
	}()
	return w
}

// Share returns the Watcher for another user, who must close it too. It returns nil for one that is nil.
func (w *Watcher) Share() *Watcher {
	if w == nil {
		return nil
	}
	return Watch(w.root, w.skip...)
}

// Close ends one user's interest.
func (w *Watcher) Close() {
	if w == nil {
		return
	}
	shared.Lock()
	w.users--
	last := w.users == 0
	if last {
		delete(shared.byRoot, w.root)
	}
	shared.Unlock()
	if last {
		w.locked(func() { w.fd = -1 })
		_ = w.file.Close()
	}
}

func (w *Watcher) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

// Record starts a recording. Linux queues an event before the call that caused it returns, so none is counted late.
func (w *Watcher) Record() *Recording {
	if w == nil {
		return nil
	}
	r := &Recording{watcher: w, uses: map[string]Use{}}
	w.locked(func() {
		w.drain()
		w.watchAnew()
		w.drain()
		w.recordings = append(w.recordings, r)
	})
	return r
}

// Stop returns the uses by path, and whether those are all.
func (r *Recording) Stop() (uses map[string]Use, complete bool) {
	if r == nil {
		return nil, false
	}
	w := r.watcher
	w.mu.Lock()
	defer w.mu.Unlock()
	w.drain()
	w.recordings = slices.DeleteFunc(w.recordings, func(other *Recording) bool { return other == r })
	return r.uses, !r.missed && !w.partial && w.fd >= 0
}

// follow keeps the system's queue short, and the watches in step with the folders.
func (w *Watcher) follow() {
	if conn, err := w.file.SyscallConn(); err == nil {
		_ = conn.Read(func(uintptr) bool { // it ends when the file is closed
			time.Sleep(pause)
			w.locked(w.drain)
			return false // each new event wakes it again
		})
	}
}

// drain takes the events that are queued now. It leaves those that come meanwhile, which may never stop.
func (w *Watcher) drain() {
	for queued, _ := unix.IoctlGetInt(w.fd, unix.TIOCINQ); queued > 0; {
		n, err := unix.Read(w.fd, w.buffer[:])
		if err != nil {
			return
		}
		queued -= n
		for rest := w.buffer[:n]; len(rest) >= unix.SizeofInotifyEvent; {
			var event unix.InotifyEvent
			_, _ = binary.Decode(rest, binary.NativeEndian, &event)
			end := unix.SizeofInotifyEvent + int(event.Len)
			w.handle(event.Wd, event.Mask, strings.TrimRight(string(rest[unix.SizeofInotifyEvent:end]), "\x00"))
			rest = rest[end:]
		}
	}
}

func (w *Watcher) handle(watch int32, mask uint32, name string) {
	switch {
	case mask&unix.IN_Q_OVERFLOW != 0:
		w.miss()
		w.watchAll()
		return
	case mask&unix.IN_IGNORED != 0:
		delete(w.paths, watch)
		return
	}
	for _, dir := range slices.Clone(w.paths[watch]) {
		path := filepath.Join(dir, name)
		if !workspace.IsData(path, false) {
			continue
		}
		w.note(path, mask)
		switch {
		case mask&(unix.IN_CREATE|unix.IN_MOVED_TO) != 0:
			w.arrived(path, mask&unix.IN_CREATE != 0)
		case mask&unix.IN_MOVED_FROM != 0 && mask&unix.IN_ISDIR != 0:
			w.forget(path)
		}
	}
}

func (w *Watcher) miss() {
	for _, r := range w.recordings {
		r.missed = true
	}
}

func (w *Watcher) note(path string, mask uint32) {
	for _, r := range w.recordings {
		use, known := r.uses[path]
		use.Dir = mask&unix.IN_ISDIR != 0
		use.Created = use.Created || !known && mask&unix.IN_CREATE != 0
		use.Opened = use.Opened || mask&unix.IN_OPEN != 0
		use.ReadFirst = use.ReadFirst || !use.Written && mask&unix.IN_ACCESS != 0
		use.Written = use.Written || mask&changes != 0
		use.Writable = use.Writable || mask&unix.IN_CLOSE_WRITE != 0
		r.uses[path] = use
	}
}

// arrived watches a new folder or link. What is in it by now came with no event.
func (w *Watcher) arrived(path string, created bool) {
	link, err := os.Lstat(path)
	if err != nil || link.Mode().IsRegular() {
		return
	}
	if !link.IsDir() { // what it leads to may have been read already
		w.miss()
	}
	if info, err := os.Stat(path); err != nil || !workspace.IsData(path, info.IsDir()) || slices.Contains(w.skip, path) {
		return
	}
	w.watchTree(path, func(found string, isDir bool) {
		mask := map[bool]uint32{true: unix.IN_CREATE, false: unix.IN_MOVED_TO}[created]
		if isDir {
			mask |= unix.IN_ISDIR
		}
		if link.IsDir() {
			w.note(found, mask)
		}
	})
}

func (w *Watcher) forget(dir string) {
	for watch, paths := range w.paths {
		w.paths[watch] = slices.DeleteFunc(paths, func(path string) bool { return strings.HasPrefix(path+"/", dir+"/") })
	}
	maps.DeleteFunc(w.paths, func(watch int32, paths []string) bool {
		if len(paths) == 0 {
			_, _ = unix.InotifyRmWatch(w.fd, uint32(watch))
		}
		return len(paths) == 0
	})
}

func (w *Watcher) watchAll() {
	w.watchTree(w.root, func(string, bool) {})
}

// watchAnew deals with a root that has been removed or moved, and made again.
func (w *Watcher) watchAnew() {
	before := len(w.paths)
	if w.watch(w.root) && len(w.paths) > before {
		w.forget(w.root)
		w.watchAll()
	}
}

func (w *Watcher) watchTree(top string, found func(path string, isDir bool)) {
	if w.watch(top) {
		workspace.WalkData(top, func(path string, entry fs.DirEntry, isDir bool) bool {
			found(path, isDir)
			return (isDir || entry.Type()&fs.ModeSymlink != 0) && w.watch(path)
		}, w.skip...)
	}
}

func (w *Watcher) watch(path string) bool {
	if w.partial = w.partial || len(w.paths) >= mostWatches; w.partial {
		return false
	}
	watch, err := unix.InotifyAddWatch(w.fd, path, events)
	if err != nil { // what can't be opened is no input
		w.partial = !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.EACCES) && !errors.Is(err, unix.ELOOP)
		return false
	}
	if paths := w.paths[int32(watch)]; !slices.Contains(paths, path) {
		w.paths[int32(watch)] = append(paths, path)
	}
	return true
}
