//go:build unix && !linux && !darwin

package atomicfile

import "os"

func copyExtended(_, _ *os.File) bool { return true }
