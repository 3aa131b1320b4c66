package review

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/audit"
)

// LogInput is the input of log.
type LogInput struct {
	Path   op.Path `json:"path,omitempty" arg:"NB" help:"only the records of this notebook"`
	Cell   string  `json:"cell,omitempty" help:"only those that changed or ran this cell of the notebook, by its id or index"`
	Agent  string  `json:"agent,omitempty" help:"only those of this agent or person"`
	Since  string  `json:"since,omitempty" help:"only those from this time on: 2h, 3d, 2026-03-01 or '2026-03-01 14:00'"`
	Until  string  `json:"until,omitempty" help:"only those before this time"`
	Search string  `json:"search,omitempty" help:"only those that have all these words"`
	Op     string  `json:"op,omitempty" help:"only those of this operation or tool"`
	Result string  `json:"result,omitempty" help:"only those with this result, such as ok, failed or denied"`
	Limit  int     `json:"limit,omitempty" help:"only this many, the newest (default: all, but 1000 as text with no filter)"`
	Before int     `json:"before,omitempty" help:"only those with a lower number"`
	Turns  bool    `json:"turns,omitempty" help:"list agents' turns that did something, in place of records"`
	Facets bool    `json:"facets,omitempty" flag:"-" help:"also give the values that the filters can take"`
	Export bool    `json:"export,omitempty" help:"print the records as they are stored: JSON Lines, the oldest first"`
	Verify bool    `json:"verify,omitempty" help:"check the whole hash chain, and exit with 1 if it is broken"`
	Head   string  `json:"head,omitempty" help:"with --verify: a hash that an earlier check printed, which must still be in the chain"`
	op.Paging
}

// A Log is the result of log.
type Log struct {
	File    string         `json:"file"`
	Records []audit.Record `json:"records,omitzero"` // the newest first
	Turns   []Turn         `json:"turns,omitzero"`   // the same
	Older   int            `json:"older,omitempty"`  // the value of before that goes on where the limit stopped
	Facets  *Facets        `json:"facets,omitempty"`
	*audit.Total
	Check *audit.Check `json:"verify,omitempty"`

	lines []string // of an export; nil otherwise
}

func logOp() *op.Op {
	return op.Define(op.Spec{
		Name: "log", Topic: op.Overseeing, Effect: op.Read, Right: op.RightRead, PersonOnly: true, ReadsAuditLog: true,
		Summary: "List who did what in this workspace, with each decision, result and cost",
		Help:    "It has every write and execution, and agents' reads too, the newest first.",
		Examples: "nbkeel log\nnbkeel log sales.ipynb --agent claude --since 2h\nnbkeel log --search outliers --result denied\n" +
			"nbkeel log sales.ipynb --cell 3\nnbkeel log --turns --limit 10\nnbkeel log --verify\nnbkeel log --export > trail.jsonl",
	}, func(_ context.Context, call *op.Call, in *LogInput) (_ *Log, err error) {
		if err := in.check(); err != nil {
			return nil, err
		}
		root := rootFor(call, in.Path)
		log := &Log{File: audit.Path(root)}
		if in.Verify || in.Head != "" {
			log.Check, err = audit.Verify(root, in.Head)
			return log, err
		}
		fits, err := in.filter(call, root, time.Now())
		if err != nil {
			return nil, err
		}
		if err := log.list(call, root, in, fits); err != nil {
			return nil, err
		}
		if !in.Turns && !in.Export && in.Before == 0 && log.Older == 0 {
			if err := log.listEarlier(call, root, in); err != nil {
				return nil, err
			}
		}
		if !in.Export {
			return log, nil
		}
		in.All, log.lines = true, []string{}
		return log, audit.Each(root, func(r audit.Record, line []byte) {
			if fits(&r) && in.reaches(r.Seq) {
				log.lines = append(log.lines, string(line))
			}
		})
	})
}

func (in *LogInput) check() error {
	switch {
	case in.Verify && (in.Export || in.Turns || in.Cell+in.Agent+in.Since+in.Until+in.Search+in.Op+in.Result != "" || in.Limit != 0 || in.Before != 0):
		return fault.New(fault.Usage, "--verify checks the whole chain, and lists no records").Next("leave out --export and the filters")
	case in.Export && (in.Turns || in.Limit != 0):
		return fault.New(fault.Usage, "--export prints every record that fits the filters").Next("leave out --turns and --limit")
	case in.Cell != "" && in.Path == "":
		return fault.New(fault.Usage, "a cell is one notebook's").Next("name the notebook too")
	case in.Limit < 0 || in.Before < 0:
		return fault.New(fault.Usage, "--limit and --before can't be negative").Next("give a number from 1")
	}
	return nil
}

// Skim implements op.Skimmer: with nothing asked for, the newest records are enough.
func (in *LogInput) Skim() {
	if *in == (LogInput{Path: in.Path, Before: in.Before, Paging: op.Paging{Page: in.Page}}) {
		in.Limit = 1000
	}
}

// list reads the whole audit log only for what rests on all of it.
func (l *Log) list(call *op.Call, root string, in *LogInput, fits func(*audit.Record) bool) error {
	l.Records = []audit.Record{}
	add := func(r audit.Record) bool {
		switch {
		case !in.reaches(r.Seq) || !fits(&r):
		case in.full(len(l.Records)):
			l.Older = l.Records[len(l.Records)-1].Seq
		default:
			l.Records = append(l.Records, r)
		}
		return l.Older == 0
	}
	if !in.Turns && !in.Facets {
		err := audit.Newest(root, add)
		l.Total = new(audit.Sum(l.Records))
		return err
	}
	all, err := audit.Read(root)
	if in.Facets {
		l.Facets = facetsOf(all)
	}
	if in.Turns {
		l.Records = nil
		l.listTurns(turnsNow(call, root, all), in, fits)
		return err
	}
	for _, r := range slices.Backward(audit.Fold(all)) {
		if !add(r) {
			break
		}
	}
	l.Total = new(audit.Sum(l.Records))
	return err
}

// listEarlier adds the records from the other workspaces that the notebook has been in.
func (l *Log) listEarlier(call *op.Call, root string, in *LogInput) error {
	for _, other := range rootsOf(call, in.Path) {
		if workspace.Resolve(other) == workspace.Resolve(root) {
			continue
		}
		records, err := audit.Read(other)
		if err != nil {
			return err
		}
		fits, _ := in.filter(call, other, time.Now())
		for _, r := range slices.Backward(audit.Fold(records)) {
			if fits(&r) && !in.full(len(l.Records)) {
				l.Records = append(l.Records, r)
			}
		}
		slices.SortStableFunc(l.Records, func(a, b audit.Record) int { return b.Time.Compare(a.Time) })
		l.Total = new(audit.Sum(l.Records))
	}
	return nil
}

// rootsOf returns the workspaces that a notebook has been in, the present one first, or none if it has been in only one.
func rootsOf(call *op.Call, path op.Path) []string {
	if call.Root != "" || !identity.IsNotebook(string(path)) {
		return nil
	}
	earlier := identity.EarlierWorkspaces(workspace.Resolve(string(path)))
	if len(earlier) == 0 {
		return nil
	}
	return append([]string{call.Workspace(string(path))}, earlier...)
}

// Outcome implements op.OutcomeOf.
func (l *Log) Outcome() op.Outcome {
	if l.Check != nil && len(l.Check.Breaks) > 0 {
		return op.Failed
	}
	return op.Done
}

// Render implements op.Result.
func (l *Log) Render(p *textview.Page) {
	switch {
	case l.Check != nil:
		l.renderCheck(p)
	case l.lines != nil:
		for _, line := range l.lines {
			p.Text(line)
		}
	case l.Turns != nil:
		p.Text(textview.Count(len(l.Turns), "turn"))
		for _, t := range l.Turns {
			t.render(p)
		}
	default:
		p.Text(strings.TrimSuffix(textview.Count(len(l.Records), "record")+"; "+l.String(), "; "))
		for _, r := range l.Records {
			renderRecord(p, r)
		}
	}
	if l.Older > 0 {
		p.Line("there are older ones: add --before %d", l.Older)
	}
}

func (l *Log) renderCheck(p *textview.Page) {
	for _, b := range l.Check.Breaks {
		p.Text(b.Message)
	}
	if l.Check.Torn > 0 {
		p.Line("passed over: %s that a crash left unfinished", textview.Count(l.Check.Torn, "line"))
	}
	switch {
	case len(l.Check.Breaks) > 0:
		p.Line("the chain in %s is broken", l.File)
	case l.Check.Records == 0:
		p.Text("this workspace has no records")
	default:
		p.Line("the chain holds: %s, head %s", textview.Count(l.Check.Records, "record"), l.Check.Head)
	}
}

const unfinished = "it has begun, and no end is recorded"

func what(r audit.Record) string { return strings.TrimSpace(r.Op + " " + textview.List(r.Paths)) }

func renderRecord(p *textview.Page, r audit.Record) {
	facts := []string{r.Result}
	switch {
	case r.Result == audit.Started:
		facts = []string{unfinished}
	case r.Decision == audit.Denied:
		facts = nil
	}
	switch {
	case r.Decision == "rule" || r.Decision == "grant":
		facts = append(facts, "allowed by a "+r.Decision)
	case r.By != "":
		facts = append(facts, strings.TrimSpace(r.Decision+" by "+r.By))
	case r.Decision != "default":
		facts = append(facts, r.Decision)
	}
	if r.Then != nil {
		facts = append(facts, "then named "+textview.List(r.Then))
	}
	if len(r.Cells) > 0 {
		facts = append(facts, "ran "+textview.Count(len(r.Cells), "cell"))
	}
	for _, v := range r.Verdicts[:min(len(r.Verdicts), 3)] {
		facts = append(facts, v.Path+" "+v.Verdict)
	}
	facts = slices.DeleteFunc(append(facts, r.Spent()), func(fact string) bool { return fact == "" })
	line := fmt.Sprintf("%5d %s %s %s: %s", r.Seq, r.Time.Local().Format(time.DateTime), r.Who, what(r), strings.Join(facts, ", "))
	say(p, "%s", strings.ReplaceAll(strings.TrimSuffix(line, ": "), "\n", " "))
	for _, detail := range []string{r.Text, r.Error, textview.List(r.Outside)} {
		if detail != "" {
			say(p, "      %s", textview.Shorten(detail, 110))
		}
	}
}
