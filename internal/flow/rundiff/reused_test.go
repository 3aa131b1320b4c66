package rundiff

import (
	"testing"

	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
)

func TestAReusedCellCountsInFull(t *testing.T) {
	other := []scheduler.Trace{{ID: "each", Type: flow.Loop, Cost: 2}, {ID: "ask.0", Parent: "each", Type: flow.Prompt, Cost: 2}}
	for want, recorded := range map[float64]*scheduler.Work{5: {Usage: flow.Usage{Cost: 5}}, 2: nil} {
		cells := []scheduler.Trace{{ID: "each", Type: flow.Loop}, {ID: "ask.0", Parent: "each", Type: flow.Prompt, Reused: true, Saved: recorded}}
		full, saved := InFull(cells, other)
		if full[0].Cost != want || full[1].Cost != want || saved.Cost != want || cells[1].Cost != 0 {
			t.Errorf("with %v on record, it gave %+v and %+v", recorded, full, saved)
		}
	}
}
