package kernel

import (
	"encoding/json"

	"github.com/nbkeel/nbkeel/internal/freshness/probe"
)

// WantFrames tells the probe whether to measure frames, from this execution on. It is called before Run.
func (e *Execution) WantFrames(wanted bool) { e.tellProbe(probe.FramesKey, wanted) }

func (e *Execution) tellProbe(key string, value any) {
	if !e.kernel.Tracking {
		return
	}
	metadata := map[string]any{}
	_ = json.Unmarshal(e.request.Metadata, &metadata) // a request need have none
	metadata[key] = value
	e.request.Metadata, _ = json.Marshal(metadata)
}
