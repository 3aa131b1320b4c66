//go:build !linux

package atomicfile

import (
	"io"
	"os"
)

// Buffer returns memory to read a file into.
func Buffer(size int64) []byte { return make([]byte, size) }

func eager(f *os.File) io.Writer { return f }

func (*Locked) uncache() {}
