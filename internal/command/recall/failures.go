package recall

import (
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/diff"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/audit"
)

// keptSteps is how many of the last steps before a cell ran are told as its fix.
const keptSteps = 4

// An unfixed is a cell's failure, until the cell runs.
type unfixed struct {
	*Hit
	steps []audit.Record // what has been done to its notebook since
}

// failures returns each failure of a cell or of scratch code, once, with its fix if there is one.
func failures(records []audit.Record) (all []*Hit) {
	open := map[string][]*unfixed{} // by notebook
	fail := func(r audit.Record, path string, c audit.Cell) {
		if !slices.ContainsFunc(open[path], func(u *unfixed) bool { return u.Cell == c.ID && u.Text == c.Code && u.Error == c.Error }) {
			m := &Hit{Kind: failure, Path: path, Cell: c.ID, Who: r.Who, Time: r.Time, Text: c.Code, Error: c.Error}
			all, open[path] = append(all, m), append(open[path], &unfixed{Hit: m})
		}
	}
	mend := func(r audit.Record, path string, ran audit.Cell) {
		open[path] = slices.DeleteFunc(open[path], func(u *unfixed) bool {
			if u.Cell == ran.ID {
				u.Fix = u.fix(r, ran)
			}
			return u.Fix != nil
		})
	}
	for _, r := range records {
		for _, v := range r.Verdicts {
			if v.Failed != nil {
				fail(r, v.Path, *v.Failed)
			}
		}
		if len(r.Paths) == 0 {
			continue
		}
		path := r.Paths[0]
		for _, c := range r.Cells {
			if c.Error != "" {
				fail(r, path, c)
			} else {
				mend(r, path, c)
			}
		}
		switch {
		case r.Op == "eval" && r.Result == audit.Failed:
			all = append(all, &Hit{Kind: failure, Path: path, Who: r.Who, Time: r.Time, Text: r.Op + " " + r.Text, Error: r.Error})
		case r.Result == audit.OK && r.Effect != string(op.Read) && !slices.Contains([]string{"verify", "mark", "run"}, r.Op):
			for _, u := range open[path] {
				u.steps = append(u.steps[max(len(u.steps)+1-keptSteps, 0):], r)
			}
		}
	}
	return all
}

func (u *unfixed) fix(run audit.Record, ran audit.Cell) *Fix {
	fix := &Fix{Who: run.Who}
	var lines []string
	for _, step := range u.steps {
		fix.Who, lines = step.Who, append(lines, strings.TrimSpace(step.Op+" "+step.Text))
	}
	if ran.Code != "" && ran.Code != u.Text {
		lines = nil
		for _, hunk := range diff.Lines(u.Text, ran.Code) {
			for _, line := range hunk.Lines {
				lines = append(lines, strings.TrimSuffix(line, "\n"))
			}
		}
	}
	fix.Change = strings.Join(lines, "\n")
	return fix
}
