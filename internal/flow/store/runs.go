package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
)

// A Head is what a run is of, and never changes.
type Head struct {
	ID        string    `json:"run_id"`
	Flow      string    `json:"notebook_id"`
	Name      string    `json:"name"`
	Workspace string    `json:"workspace"`
	ReplayOf  string    `json:"replay_of,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	CreatedBy string    `json:"created_by"`
}

// A Run is a head, with a summary of its journal.
type Run struct {
	Head
	UpdatedAt   time.Time        `json:"updated_at"`
	Status      scheduler.Status `json:"status"`
	Reason      scheduler.Reason `json:"reason,omitempty"`
	Failure     *fault.Error     `json:"failure,omitempty"`
	Gates       int              `json:"gates_waiting"`
	TotalTokens int              `json:"total_tokens"`
	TotalCost   float64          `json:"total_cost"`
	CostUnknown bool             `json:"cost_unknown,omitempty"`
	Seq         int              `json:"seq"` // how many entries its journal has
}

// State words its status for people.
func (r Run) State() string { return scheduler.State(r.Status, r.Reason) }

// A Setup is all that a process needs to take a run over. It holds no credential.
type Setup struct {
	Definition json.RawMessage `json:"definition"`
	Start      scheduler.Start `json:"start"`
	Origin     string          `json:"origin,omitempty"` // of a replay: the hash of its flow before prompts and models were changed
	// Dir is what its paths start from. It is relative to the workspace's root if it is inside.
	Dir      string   `json:"dir"`
	Confined string   `json:"confined,omitempty"` // the folder, given likewise, that its paths may not leave
	Served   string   `json:"served,omitempty"`   // the server's root, given likewise, if other tenants' folders in that are closed to it
	Agent    string   `json:"agent,omitempty"`    // the agent that started it, as whom it acts
	Persona  bool     `json:"persona,omitempty"`
	For      []string `json:"for,omitempty"`   // as in op.Caller
	Depth    int      `json:"depth,omitempty"` // how many runs it is inside
	Cell     string   `json:"cell,omitempty"`  // of another run, that started it
}

const runColumns = `id, flow, name, workspace, replay_of, created_at, created_by, updated_at, status, gates, tokens, cost, unpriced, seq`

// endingColumn is the entry that ended a run which has failed. It is the journal's last, or nearly.
const endingColumn = `CASE WHEN status = 'failed' THEN
	(SELECT entry FROM journal WHERE journal.run = runs.id AND entry LIKE '{"kind":"ended"%' ORDER BY journal.seq DESC LIMIT 1) END`

// An ending scans that.
type ending struct{ into *Run }

func (e ending) Scan(value any) error {
	var text sql.NullString
	var entry scheduler.Entry
	if text.Scan(value) == nil && json.Unmarshal([]byte(text.String), &entry) == nil {
		e.into.Reason, e.into.Failure = entry.Reason, entry.Error
	}
	return nil
}

func (r *Run) fields() []any {
	return []any{
		&r.ID, &r.Flow, &r.Name, &r.Workspace, &r.ReplayOf, stamp{&r.CreatedAt}, &r.CreatedBy, stamp{&r.UpdatedAt},
		&r.Status, &r.Gates, &r.TotalTokens, &r.TotalCost, &r.CostUnknown, &r.Seq, ending{r},
	}
}

// AddRun stores a run with an empty journal, and gives it its ID.
func (s *Store) AddRun(ctx context.Context, h Head, setup Setup) (*Run, error) {
	h.ID, h.CreatedAt = newID("run_"), now()
	return &Run{Head: h, UpdatedAt: h.CreatedAt, Status: scheduler.Running}, s.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO runs (`+runColumns+`) VALUES ($1, $2, $3, $4, $5, $6, $7, $6, $8, 0, 0, 0, FALSE, 0)`,
			h.ID, h.Flow, h.Name, h.Workspace, h.ReplayOf, h.CreatedAt.UnixMicro(), h.CreatedBy, string(scheduler.Running))
		if err == nil {
			_, err = tx.ExecContext(ctx, `INSERT INTO setups (run, setup) VALUES ($1, $2)`, h.ID, string(flow.Encode(setup)))
		}
		return err
	})
}

// A Filter picks runs. An empty field picks all.
type Filter struct {
	ID, Workspace, Flow string
	Status              scheduler.Status
	AtGate              bool
	Since               time.Time // changed after this
	Limit               int
}

// Runs lists runs, the newest first.
func (s *Store) Runs(ctx context.Context, f Filter) ([]Run, error) {
	tests, args := []string{"TRUE"}, []any{}
	for _, test := range [][2]string{{"id", f.ID}, {"workspace", f.Workspace}, {"flow", f.Flow}, {"status", string(f.Status)}} {
		if test[1] != "" {
			args = append(args, test[1])
			tests = append(tests, fmt.Sprintf("%s = $%d", test[0], len(args)))
		}
	}
	if !f.Since.IsZero() { // naming every status lets the index by status and time serve
		args = append(args, f.Since.UnixMicro())
		tests = append(tests, fmt.Sprintf("status IN ('running', 'paused', 'completed', 'failed') AND updated_at > $%d", len(args)))
	}
	if f.AtGate {
		tests = append(tests, `status IN ('paused', 'running') AND gates > 0`)
	}
	query := `SELECT ` + runColumns + `, ` + endingColumn + ` FROM runs WHERE ` + strings.Join(tests, " AND ") + ` ORDER BY created_at DESC`
	if f.Limit > 0 {
		query += fmt.Sprint(" LIMIT ", f.Limit)
	}
	runs, err := list(ctx, s.db, (*Run).fields, query, args...)
	return runs, s.explain(err)
}

// Run returns a run of a workspace, or of any for "".
func (s *Store) Run(ctx context.Context, workspace, id string) (*Run, error) {
	runs, err := s.Runs(ctx, Filter{ID: id, Workspace: workspace, Limit: 1})
	if err != nil {
		return nil, err
	}
	if len(runs) == 0 || id == "" {
		return nil, fault.New(fault.NotFound, "there is no run %q", id).Next("flow runs lists those of this workspace")
	}
	return &runs[0], nil
}

// Setup returns what a run was started with.
func (s *Store) Setup(ctx context.Context, run string) (setup Setup, err error) {
	var text []byte
	if err = s.db.QueryRowContext(ctx, `SELECT setup FROM setups WHERE run = $1`, run).Scan(&text); err == nil {
		err = flow.Decode(text, &setup)
	}
	return setup, s.explain(err)
}

// Entries returns a run's journal, less its first entries.
func (s *Store) Entries(ctx context.Context, run string, after int) ([]scheduler.Entry, error) {
	entries, err := readEntries(ctx, s.db, run, after)
	return entries, s.explain(err)
}

func readEntries(ctx context.Context, q querier, run string, after int) ([]scheduler.Entry, error) {
	texts, err := list(ctx, q, func(text *[]byte) []any { return []any{text} },
		`SELECT entry FROM journal WHERE run = $1 AND seq > $2 ORDER BY seq`, run, after)
	entries := make([]scheduler.Entry, len(texts))
	for i := 0; i < len(texts) && err == nil; i++ {
		err = json.Unmarshal(texts[i], &entries[i])
	}
	return entries, err
}

// An Extension is new entries for a journal, and how the run stands after them.
type Extension struct {
	Entries []scheduler.Entry
	Status  scheduler.Status
	Gates   int
	Usage   flow.Usage
}

// extending holds the statements of Extend. Compiling them for each task would take a tenth of its time.
type extending struct {
	mu                  sync.Mutex
	seq, insert, update *sql.Stmt
}

// prepare must be called outside a transaction, which may hold the only connection.
func (q *extending) prepare(ctx context.Context, s *Store) (_ *extending, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for statement, query := range map[**sql.Stmt]string{
		&q.seq:    `SELECT seq FROM runs WHERE id = $1` + s.dialect.forUpdate(),
		&q.insert: `INSERT INTO journal (run, seq, entry) VALUES ($1, $2, $3)`,
		&q.update: `UPDATE runs SET seq = $2, status = $3, gates = $4, tokens = $5, cost = $6, unpriced = $7, updated_at = $8 WHERE id = $1`,
	} {
		if *statement == nil && err == nil {
			*statement, err = s.writer.PrepareContext(ctx, query)
		}
	}
	return q, err
}

// Extend adds to a run's journal. decide gets the entries after those that the caller has seen, and no
// other writer comes between that and its own.
func (s *Store) Extend(ctx context.Context, run string, seen int, decide func(unseen []scheduler.Entry) (Extension, error)) error {
	q, err := s.extending.prepare(ctx, s)
	if err != nil {
		return s.explain(err)
	}
	var x Extension
	err = s.write(ctx, func(tx *sql.Tx) (err error) {
		var seq int
		var unseen []scheduler.Entry
		err = tx.StmtContext(ctx, q.seq).QueryRowContext(ctx, run).Scan(&seq)
		if errors.Is(err, sql.ErrNoRows) {
			return fault.New(fault.NotFound, "the run %s has been removed", run).Next("run its flow again")
		}
		if err == nil && seq < seen {
			return fault.New(fault.Unavailable, "the store has lost the last steps of %s, as after a restore", run).Next("try again")
		}
		if err == nil && seq > seen {
			unseen, err = readEntries(ctx, tx, run, seen)
		}
		if err == nil {
			x, err = decide(unseen)
		}
		if err != nil || len(x.Entries) == 0 {
			return err
		}
		insert := tx.StmtContext(ctx, q.insert)
		for i := 0; i < len(x.Entries) && err == nil; i++ {
			_, err = insert.Exec(run, seq+1+i, string(flow.Encode(x.Entries[i])))
		}
		if err == nil {
			_, err = tx.StmtContext(ctx, q.update).ExecContext(ctx,
				run, seq+len(x.Entries), string(x.Status), x.Gates, x.Usage.Tokens, x.Usage.Cost, x.Usage.Unpriced, now().UnixMicro())
		}
		return err
	})
	if err == nil && len(x.Entries) > 0 {
		s.news.tell(run)
	}
	return err
}
