package flows

import (
	"context"
	"fmt"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
	"github.com/nbkeel/nbkeel/internal/flow/store"
	"github.com/nbkeel/nbkeel/internal/op"
)

// EventsInput is the input of flow events.
type EventsInput struct {
	RunRef
	After int `json:"after,omitempty" help:"leave out the events up to this number"`
}

// Events is the end of a run's journal. It goes at least as far as the run's status.
type Events struct {
	store.Run
	Events []Event `json:"events"`
}

// An Event is an entry of a journal, with its number from 1.
type Event struct {
	Run string `json:"run_id"`
	Seq int    `json:"seq"`
	scheduler.Entry
}

func (s *Service) eventsOp() *op.Op {
	return define(s, op.Spec{
		Name: "flow events", Group: flowGroup, Effect: op.Read, Right: op.RightRead, OnlyInStore: true,
		Summary:  "List what has happened in a run, in order",
		Examples: "nbkeel flow events run_7hx2m4kqzt3a --after 20",
	},
		(*backendCall).events)
}

func (at *backendCall) events(ctx context.Context, in *EventsInput) (*Events, error) {
	run, err := at.Store.Run(ctx, at.tenant, in.Run)
	if err != nil {
		return nil, err
	}
	after := max(in.After, 0)
	entries, err := at.Store.Entries(ctx, run.ID, after)
	result := &Events{Run: *run, Events: make([]Event, len(entries))}
	for i, entry := range entries {
		result.Events[i] = Event{run.ID, after + i + 1, entry}
	}
	return result, err
}

// Render implements op.Result.
func (l *Events) Render(p *textview.Page) {
	for _, e := range l.Events {
		about := textview.Join(e.Path, string(e.Action), e.By, string(e.Reason))
		p.Line("%4d  %s  %s", e.Seq, e.Time.Local().Format("15:04:05"), textview.Visible(strings.TrimSpace(fmt.Sprintf("%-11s%s", e.Kind, about))))
	}
	p.Line("%s is %s", l.ID, l.State())
}
