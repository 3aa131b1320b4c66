package engine

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/budget"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/retry"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
)

const payerFormat = "%s %s %d"

// Payer names an attempt at a task to any process that has the run's store.
func Payer(task flow.Task) string { return fmt.Sprintf(payerFormat, task.Run, task.Path, task.Attempt) }

// Reserve is budget.Account's for the attempt that Payer named. It reserves in that run's journal, and then in
// those of the runs that it is inside.
func (all *Cache) Reserve(ctx context.Context, payer string, q budget.Quote) (budget.Reservation, error) {
	return all.reserve(ctx, payer, q, nil)
}

func (all *Cache) reserve(ctx context.Context, payer string, q budget.Quote, inner []string) (none budget.Reservation, _ error) {
	var run string
	asked := scheduler.Entry{Request: rand.Text()[:12]}
	if _, err := fmt.Sscanf(payer, payerFormat, &run, &asked.Path, &asked.Attempt); err != nil {
		return none, fault.New(fault.Usage, "%q names no cell of a run, so its budget can't be kept", payer).Next("leave NBKEEL_PAYER unset")
	}
	if payer = ""; slices.Contains(inner, run) { // two runs have resumed each other
		return budget.Reservation{MaxReply: q.MaxReply, Settle: func(budget.Receipt) {}}, nil
	}
	var reserved *scheduler.Entry
	for reserved == nil {
		err := all.record(ctx, run, func(j *Journal) []scheduler.Entry {
			asked.Time, payer = time.Now().UTC(), j.Payer()
			if reserved = j.Reserve(asked, q); reserved == nil {
				return nil
			}
			return []scheduler.Entry{*reserved}
		})
		if err == nil && reserved == nil {
			err = retry.Sleep(ctx, PollTime)
		}
		if err != nil {
			return none, err
		}
	}
	if reserved.Error != nil {
		return none, reserved.Error
	}
	// A settlement that can't be written leaves the reservation, which errs on the safe side.
	settle := func(r budget.Receipt, refusal *fault.Error) {
		_ = all.record(ctx, run, func(j *Journal) []scheduler.Entry {
			e := j.Settle(*reserved, q, r)
			if refusal != nil {
				e.Error = refusal
			}
			return []scheduler.Entry{e}
		})
	}
	allowed := q
	allowed.MaxReply = reserved.Reserved.Tokens - q.InputTokens
	if payer == "" {
		return budget.Reservation{MaxReply: allowed.MaxReply, Settle: func(r budget.Receipt) { settle(r, nil) }}, nil
	}
	outer, err := all.reserve(ctx, payer, allowed, append(inner, run))
	if err != nil {
		var refusal *fault.Error
		if fault.Is(err, fault.Limit) {
			refusal = fault.From(err)
		}
		settle(budget.Receipt{Cost: new(0.0)}, refusal)
		return none, err
	}
	return budget.Reservation{MaxReply: outer.MaxReply, Settle: func(r budget.Receipt) {
		outer.Settle(r)
		settle(r, nil)
	}}, nil
}

// record adds to a run's journal, and waits out an outage of the store. It tries once even if ctx has ended.
func (all *Cache) record(ctx context.Context, run string, decide func(*Journal) []scheduler.Entry) error {
	for tries := 1; ; tries++ {
		err := all.Use(context.WithoutCancel(ctx), run, func(j *Journal) error {
			return j.Record(ctx, func() ([]scheduler.Entry, error) { return decide(j), nil })
		})
		if !fault.Is(err, fault.Unavailable) || retry.Sleep(ctx, retry.BackOff(min(tries, 3))) != nil {
			return err
		}
	}
}
