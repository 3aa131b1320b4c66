package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
)

// The statuses of a flow's review.
const (
	Draft            = "draft"
	InReview         = "in_review"
	Approved         = "approved"
	ChangesRequested = "changes_requested"
)

// A Flow is a stored flow and what is known about it.
type Flow struct {
	ID         string    `json:"id"`
	Name       string    `json:"name"`
	Status     string    `json:"status"`
	Workspace  string    `json:"workspace"`
	File       string    `json:"file,omitempty"` // the .anb that it was read from, from the workspace's root if it is inside
	Rev        int       `json:"rev"`            // counts the changes of its definition
	CreatedAt  time.Time `json:"created_at"`
	CreatedBy  string    `json:"created_by"`
	UpdatedAt  time.Time `json:"updated_at"`
	Baseline   string    `json:"baseline_run_id"`
	ReviewedBy string    `json:"reviewed_by,omitempty"`
	ReviewNote string    `json:"review_note,omitempty"`
	Definition string    `json:"-"` // JSON; a list of flows leaves it out

	FileChanged bool `json:"file_changed,omitempty"` // its file was looked at, and holds another flow; this is not stored
}

// Outdate takes back what was said of the flow's text, which is now another. One in review stays held, and nobody has submitted it as it is.
func (f *Flow) Outdate() {
	switch f.Status {
	case Approved:
		f.Status, f.ReviewedBy, f.ReviewNote = Draft, "", ""
	case InReview:
		f.ReviewedBy, f.ReviewNote = "", ""
	}
}

// ChangedInReview reports whether its text is no longer the one that was submitted.
func (f Flow) ChangedInReview() bool { return f.Status == InReview && f.ReviewedBy == "" }

const flowColumns = `id, name, status, workspace, file, rev, created_at, created_by, updated_at, baseline, reviewed_by, review_note`

func (f *Flow) fields() []any {
	return []any{
		&f.ID, &f.Name, &f.Status, &f.Workspace, &f.File, &f.Rev, stamp{&f.CreatedAt}, &f.CreatedBy, stamp{&f.UpdatedAt},
		&f.Baseline, &f.ReviewedBy, &f.ReviewNote, &f.Definition,
	}
}

// AddFlow stores a new flow as a draft, and fills in the rest of it. If one has its File, that is returned instead.
func (s *Store) AddFlow(ctx context.Context, f Flow) (*Flow, error) {
	f.ID, f.Status, f.Rev, f.CreatedAt, f.UpdatedAt = newID("nb_"), Draft, 1, now(), now()
	err := s.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx,
			`INSERT INTO flows (`+flowColumns+`, definition) VALUES ($1, $2, $3, $4, $5, 1, $6, $7, $6, '', '', '', $8) ON CONFLICT DO NOTHING`,
			f.ID, f.Name, f.Status, f.Workspace, f.File, f.CreatedAt.UnixMicro(), f.CreatedBy, f.Definition)
		return err
	})
	if err != nil {
		return nil, err
	}
	if f.File != "" {
		return s.FlowOfFile(ctx, f.Workspace, f.File)
	}
	return &f, nil
}

func (s *Store) oneFlow(ctx context.Context, q querier, column, workspace, value string) (*Flow, error) {
	found, err := list(ctx, q, (*Flow).fields, `SELECT `+flowColumns+`, definition FROM flows WHERE workspace = $1 AND `+column+` = $2`, workspace, value)
	if err != nil {
		return nil, s.explain(err)
	}
	if len(found) == 0 {
		return nil, fault.New(fault.NotFound, "there is no flow %q", value).Next("flow list shows those of this workspace")
	}
	return &found[0], nil
}

// Flow returns a workspace's flow by its ID.
func (s *Store) Flow(ctx context.Context, workspace, id string) (*Flow, error) {
	return s.oneFlow(ctx, s.db, "id", workspace, id)
}

// FlowOfFile returns the flow that was read from a file.
func (s *Store) FlowOfFile(ctx context.Context, workspace, file string) (*Flow, error) {
	return s.oneFlow(ctx, s.db, "file <> '' AND file", workspace, file)
}

// Flows lists a workspace's flows that have a status, or any for "", the last changed first. It also counts them all.
func (s *Store) Flows(ctx context.Context, workspace, status string, limit int) (flows []Flow, total int, err error) {
	const from = ` FROM flows WHERE workspace = $1 AND (status = $2 OR $2 = '')`
	if err = s.db.QueryRowContext(ctx, `SELECT COUNT(*)`+from, workspace, status).Scan(&total); err == nil {
		flows, err = list(ctx, s.db, (*Flow).fields, `SELECT `+flowColumns+`, ''`+from+` ORDER BY updated_at DESC, id LIMIT $3`, workspace, status, limit)
	}
	return flows, total, s.explain(err)
}

// ChangeFlow changes a flow with no other change in between. A new definition is a new revision, and is no longer approved.
func (s *Store) ChangeFlow(ctx context.Context, workspace, id string, change func(*Flow) error) (f *Flow, err error) {
	err = s.write(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `UPDATE flows SET rev = rev WHERE id = $1`, id); err != nil { // takes the row's lock
			return err
		}
		if f, err = s.oneFlow(ctx, tx, "id", workspace, id); err != nil {
			return err
		}
		before, baseline := f.Definition, f.Baseline
		if err := change(f); err != nil {
			return err
		}
		if f.Baseline != baseline && f.Baseline != "" {
			if err := s.holdRun(ctx, tx, f.Baseline); err != nil {
				return err
			}
		}
		if f.UpdatedAt = now(); f.Definition != before {
			f.Rev++
			f.Outdate()
		}
		_, err := tx.ExecContext(ctx,
			`UPDATE flows SET name = $2, status = $3, rev = $4, updated_at = $5, baseline = $6, reviewed_by = $7, review_note = $8, `+
				`definition = $9 WHERE id = $1`,
			id, f.Name, f.Status, f.Rev, f.UpdatedAt.UnixMicro(), f.Baseline, f.ReviewedBy, f.ReviewNote, f.Definition)
		return err
	})
	return f, err
}

// holdRun keeps Prune off a run until the transaction ends.
func (s *Store) holdRun(ctx context.Context, tx *sql.Tx, run string) error {
	err := tx.QueryRowContext(ctx, `SELECT seq FROM runs WHERE id = $1`+s.dialect.forUpdate(), run).Scan(new(int))
	if errors.Is(err, sql.ErrNoRows) {
		return fault.New(fault.NotFound, "the run %s has been removed", run).Next("choose another from flow runs")
	}
	return err
}

// DeleteFlow removes a flow. Its runs stay, each with its own copy of it.
func (s *Store) DeleteFlow(ctx context.Context, workspace, id string) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `DELETE FROM flows WHERE workspace = $1 AND id = $2`, workspace, id)
		return err
	})
}
