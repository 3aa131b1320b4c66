package mcpserver

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/nbkeel/nbkeel/internal/base/statedir"
)

// claimName gives a client a name that no other running one in the workspace has. Two windows of one
// host both call themselves by the host's name, and would take each other's work for their own.
// The name is held as long as the lock, which may be nil.
func claimName(root, client string) (string, *flock.Flock) {
	client = cmp.Or(client, "agent")
	dir, err := statedir.Dir("agents")
	for n := 1; err == nil; n++ {
		name := client
		if n > 1 {
			name = fmt.Sprint(client, "-", n)
		}
		lock := flock.New(filepath.Join(dir, statedir.Key(root + "\x00" + name)[:16]))
		var free bool
		if free, err = lock.TryLock(); free {
			return name, lock
		}
	}
	return client, nil
}
