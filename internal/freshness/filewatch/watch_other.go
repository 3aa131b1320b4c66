//go:build !linux

package filewatch

// A Watcher sees nothing here, as only Linux tells an ordinary user of reads.
type Watcher struct{}

// A Recording is always nil.
type Recording struct{}

// Watch returns nil.
func Watch(string, ...string) *Watcher { return nil }

// Share returns nil.
func (*Watcher) Share() *Watcher { return nil }

// Close does nothing.
func (*Watcher) Close() {}

// Record returns nil.
func (*Watcher) Record() *Recording { return nil }

// Stop reports that all was missed.
func (*Recording) Stop() (uses map[string]Use, complete bool) { return nil, false }
