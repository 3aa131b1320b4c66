// Package gcpace sets the garbage collector's goal, now and after each collection. It is imported for that effect: by the
// time of main, the libraries' own start has made enough garbage for a first collection.
package gcpace

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// headroom is the garbage that may gather beyond Go's usual allowance, which starts at a heap of 4 MB.
// Without it, collecting is a third of a short command's work.
const headroom = 40 << 20

func init() {
	if os.Getenv("GOGC") == "" {
		paceFor(0)
	}
}

func paceFor(live uint64) {
	debug.SetGCPercent(100 + int(100*headroom/max(live, 4<<20)))
	runtime.AddCleanup(new(*byte), func(struct{}) {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		paceFor(sample[0].Value.Uint64())
	}, struct{}{})
}
