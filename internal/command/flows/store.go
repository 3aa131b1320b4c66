package flows

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/retry"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/flow/store"
	"github.com/nbkeel/nbkeel/internal/op"
)

var storeGroup = &op.Group{Topic: op.Serving, Summary: "Remove old runs, and move the store to Postgres"}

func daysAgo(days float64) time.Time {
	return time.Now().Add(-time.Duration(min(days, 36500) * float64(24*time.Hour)))
}

// retain removes old runs now and then, until ctx ends, if the settings ask for that.
func (b Backend) retain(ctx context.Context) {
	for b.keepDays > 0 {
		removed, err := b.Store.Prune(ctx, daysAgo(b.keepDays))
		if removed > 0 {
			slog.Info("old runs were removed", "runs", removed, "keep_days", b.keepDays)
		}
		if err != nil && ctx.Err() == nil {
			slog.Warn("old runs could not be removed", "error", err)
		}
		if retry.Sleep(ctx, 10*time.Minute) != nil {
			return
		}
	}
}

// PruneInput is the input of store prune.
type PruneInput struct {
	Days   *float64 `json:"days,omitempty" help:"keep the runs that ended in this many days (default: cluster.keep_days)"`
	DryRun bool     `json:"dry_run,omitempty" help:"only count them"`
}

// Pruned is the result of store prune.
type Pruned struct {
	Runs   int       `json:"runs"`
	Before time.Time `json:"before"`
	DryRun bool      `json:"dry_run,omitempty"`
}

// Render implements op.Result.
func (r *Pruned) Render(p *textview.Page) {
	verb := "removed"
	if r.DryRun {
		verb = "would remove"
	}
	p.Line("%s %s that ended before %s", verb, textview.Count(r.Runs, "run"), r.Before.Local().Format("2006-01-02 15:04"))
}

func (s *Service) pruneOp() *op.Op {
	return op.Define(op.Spec{
		Name: "store prune", Group: storeGroup, Effect: op.Write, PersonOnly: true,
		Summary: "Remove the runs that ended long ago",
		Help: "Baselines stay, as do runs that have not ended and the originals of unfinished replays. It works on the store that\n" +
			"the settings name, and never through a server.",
		Examples: "nbkeel store prune --days 90 --dry-run\nnbkeel store prune --days 90",
	}, func(ctx context.Context, call *op.Call, in *PruneInput) (*Pruned, error) {
		at, err := s.backendCall(ctx, call)
		if err != nil {
			return nil, err
		}
		days := *cmp.Or(in.Days, &at.keepDays)
		if !(days >= 0) || days == 0 && in.Days == nil {
			return nil, fault.New(fault.Usage, "it needs the number of days to keep, from 0 up").Next("give --days, or set keep_days under [cluster]")
		}
		r, do := &Pruned{Before: daysAgo(days).UTC(), DryRun: in.DryRun}, at.Store.Prune
		if in.DryRun {
			do = at.Store.Expired
		}
		r.Runs, err = do(ctx, r.Before)
		return r, err
	})
}

// MoveInput is the input of store move.
type MoveInput struct {
	To string `json:"to,omitempty" help:"the URL of the database (default: cluster.postgres)"`
}

// Moved is the result of store move.
type Moved struct {
	From   string         `json:"from"`
	To     string         `json:"to"`
	Tables []store.Copied `json:"tables"`
	InUse  bool           `json:"in_use"` // the settings name that database
}

// Render implements op.Result.
func (m *Moved) Render(p *textview.Page) {
	p.Line("copied to %s, and read back:", m.To)
	for _, t := range m.Tables {
		p.Line("  %-9s %s, %d new, checksum %s", t.Table, textview.Count(t.Rows, "row"), t.Added, t.Checksum)
	}
	if p.Line("%s is left as it was", m.From); !m.InUse {
		p.Text("this workspace uses the copy once postgres under [cluster] names it")
	}
}

func (s *Service) moveOp() *op.Op {
	return op.Define(op.Spec{
		Name: "store move", Group: storeGroup, Effect: op.Write, PersonOnly: true,
		Summary: "Copy the embedded store into Postgres",
		Help: "Flows, runs and tokens are copied in one transaction, and checked. It is safe to repeat, and the SQLite file stays.\n" +
			"Stop any nbkeel serve or ui on this workspace first, as what they write afterwards is not copied.",
		Examples: "nbkeel store move\nnbkeel store move --to postgres://nbkeel@db.example.com/nbkeel",
	}, move)
}

func move(ctx context.Context, call *op.Call, in *MoveInput) (*Moved, error) {
	ws, err := workspace.Find(cmp.Or(call.Root, call.Dir))
	if err != nil {
		return nil, err
	}
	settings, err := ws.FindCluster(call.Getenv)
	if err != nil {
		return nil, err
	}
	inUse := in.To == "" || in.To == settings.Postgres
	if settings.Postgres = cmp.Or(in.To, settings.Postgres); settings.Postgres == "" {
		return nil, fault.New(fault.Usage, "there is no database to move to").Next("give --to, or set postgres under [cluster]")
	}
	from, err := store.OpenExisting(ctx, ws.Root)
	if err != nil {
		return nil, err
	}
	defer from.Close()
	to, err := openStore(ctx, &call.Caller, ws.Root, settings)
	if err != nil {
		return nil, err
	}
	defer to.Close()
	tables, err := from.CopyTo(ctx, to)
	for _, t := range tables {
		if t.Fixed > 0 && err == nil {
			call.Warn(fmt.Sprintf("%s in %s had a NUL or bad UTF-8, which Postgres got as U+FFFD", textview.Count(t.Fixed, "text"), t.Table))
		}
	}
	return &Moved{from.Name(), to.Name(), tables, inUse}, err
}
