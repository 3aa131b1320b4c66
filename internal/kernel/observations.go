package kernel

import (
	"encoding/json"

	"github.com/nbkeel/nbkeel/internal/freshness/probe"
)

// Observations decodes more of the report of an execution that has ended. Few callers need it, so it is done on demand.
func (e *Execution) Observations() probe.Observations {
	var report struct{ Facts probe.Observations }
	_ = json.Unmarshal(e.report, &report) // without a report there are none
	return report.Facts
}
