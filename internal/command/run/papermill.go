package run

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/notebook"
)

// A copy gets papermill's record of its run, under papermill's names, as schedulers and scrapbook read those.

const (
	recordKey = "papermill"
	markerTag = "papermill-error-cell-tag"
)

type timing struct {
	Duration  *float64 `json:"duration"`
	End       *string  `json:"end_time"`
	Exception *bool    `json:"exception"`
	Start     *string  `json:"start_time"`
}

func timingOf(began time.Time, took time.Duration) timing {
	const layout = "2006-01-02T15:04:05.000000+00:00"
	start, end := began.UTC().Format(layout), began.Add(took).UTC().Format(layout)
	return timing{Duration: new(took.Round(time.Microsecond).Seconds()), Start: &start, End: &end}
}

// recordInCopy also clears the cells that the run did not reach, whose outputs are those of other parameters.
func (r *run) recordInCopy(plan freshness.Plan, began time.Time) error {
	ran, planned := map[string]*kernel.Execution{}, map[string]bool{}
	for _, c := range r.result.Cells {
		ran[c.ID] = c.execution
	}
	for _, c := range append(plan.Cells(), r.cells...) {
		planned[c.ID()] = !r.in.choosesCells()
	}
	return r.target.Update(func(doc *document.Document) (err error) {
		var failed *notebook.Cell
		for _, c := range doc.Cells() {
			record := struct {
				timing
				Status string `json:"status"`
			}{Status: "pending"}
			if e := ran[c.ID()]; e != nil {
				fails := !session.GoesOn(c, e) && !e.EndedEarly()
				record.timing, record.Status = timingOf(e.Began, e.Took), "completed"
				if record.Exception = &fails; fails {
					record.Status, failed = "failed", cmp.Or(failed, c)
				}
			} else if planned[c.ID()] {
				err = errors.Join(err, c.SetOutputs(nil, 0))
			} else if failed == nil {
				record.Status, record.Exception = "completed", new(false)
			}
			text, _ := json.Marshal(record)
			err = errors.Join(err, c.SetMetadata(recordKey, text))
		}
		return errors.Join(err, r.recordWhole(doc, timingOf(began, time.Since(began)), failed != nil), pointToError(doc, failed))
	})
}

func (r *run) recordWhole(doc *document.Document, whole timing, failed bool) error {
	if failed {
		whole.Exception = &failed
	}
	text, _ := json.Marshal(struct {
		timing
		Defaults   struct{}       `json:"default_parameters"`
		Variables  struct{}       `json:"environment_variables"`
		Input      string         `json:"input_path"`
		Output     string         `json:"output_path"`
		Parameters map[string]any `json:"parameters"`
	}{timing: whole, Input: r.doc.Name, Output: r.target.Name, Parameters: r.in.Values()})
	return doc.SetMetadata(recordKey, text)
}

// pointToError puts a link at the top, and its anchor above the cell that failed. It removes those of an earlier run.
func pointToError(doc *document.Document, failed *notebook.Cell) (err error) {
	for _, c := range slices.Clone(doc.Cells()) {
		if c.HasTag(markerTag) && c.Type() == notebook.Markdown {
			err = errors.Join(err, c.Delete())
		}
	}
	if failed == nil {
		return err
	}
	mark := func(at int, text string) error {
		c, err := doc.Insert(at, notebook.Markdown, text)
		if err != nil {
			return err
		}
		return c.SetMetadata("tags", []byte(`["`+markerTag+`"]`))
	}
	where := "this cell"
	if count := failed.ExecutionCount(); count > 0 {
		where = fmt.Sprintf("In [%d]", count)
	}
	return errors.Join(err,
		mark(failed.Index(), `<strong id="papermill-error-cell" style="color:red">The run failed in the cell below.</strong>`),
		mark(0, `<strong style="color:red">The run failed at <a href="#papermill-error-cell">`+where+`</a>.</strong>`))
}
