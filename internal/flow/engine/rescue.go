package engine

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
)

func (j *Journal) rescueName() string { return j.Head.ID + ".json" }

// rescue keeps, for the run's next driver, how attempts ended that the store would not take. Their work,
// which may have cost money or had effects, is then not done again.
func (j *Journal) rescue(ends []scheduler.Entry) {
	if text, err := json.Marshal(ends); err == nil && len(ends) > 0 {
		statedir.Rescue(j.rescueName(), bytes.NewReader(text))
	}
}

// leftOpen returns the ends of the attempts that the last driver left open, and the files that had any of them.
func (j *Journal) leftOpen() (ends []scheduler.Entry, files []string) {
	open := j.Attempts()
	if len(open) == 0 {
		return nil, nil
	}
	var rescued []scheduler.Entry
	for _, path := range statedir.Rescued(j.rescueName()) {
		var some []scheduler.Entry
		if text, _ := os.ReadFile(path); json.Unmarshal(text, &some) == nil {
			rescued, files = append(rescued, some...), append(files, path)
		}
	}
	for _, a := range open {
		if i := slices.IndexFunc(rescued, func(e scheduler.Entry) bool { return e.Path == a.Path && e.Attempt == a.Number }); i >= 0 {
			ends = append(ends, rescued[i])
		} else {
			ends = append(ends, Lost(a))
		}
	}
	return ends, files
}
