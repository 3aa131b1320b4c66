package atomicfile

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
)

const largeFile = 2 << 20

// Buffer returns memory to read a file into. For a large one it asks for huge pages, as taking
// small ones one fault at a time costs more than the reading.
func Buffer(size int64) []byte {
	buffer := make([]byte, size)
	if size > largeFile {
		page := os.Getpagesize()
		_ = unix.Madvise(buffer[:len(buffer)/page*page], unix.MADV_HUGEPAGE)
	}
	return buffer
}

// eager sends what is written on to the disk at once, so that the final sync has little to wait for.
func eager(f *os.File) io.Writer { return &eagerWriter{file: f} }

type eagerWriter struct {
	file          *os.File
	written, sent int64
}

func (w *eagerWriter) Write(p []byte) (total int, err error) {
	for total < len(p) && err == nil {
		var n int
		n, err = w.file.Write(p[total:min(total+largeFile, len(p))])
		total, w.written = total+n, w.written+int64(n)
		if w.written-w.sent >= largeFile {
			_ = unix.SyncFileRange(int(w.file.Fd()), w.sent, w.written-w.sent, unix.SYNC_FILE_RANGE_WRITE)
			w.sent = w.written
		}
	}
	return total, err
}

// uncache frees a large file's pages beside other work. Closing it after it has been replaced would
// otherwise do that, and take as long as writing the new one.
func (l *Locked) uncache() {
	if conn, err := l.SyscallConn(); err == nil && l.Info.Size() > largeFile {
		go func() { _ = conn.Control(func(fd uintptr) { _ = unix.Fadvise(int(fd), 0, 0, unix.FADV_DONTNEED) }) }()
	}
}
