package engine

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
	"github.com/nbkeel/nbkeel/internal/flow/store"
)

const keepTime = time.Minute

// A Cache holds the state of the runs that a process has lately had a hand in, so that a step reads only what is new.
type Cache struct {
	Store *store.Store
	mu    sync.Mutex
	kept  map[string]*kept
	swept time.Time
}

type kept struct {
	mu      sync.Mutex
	journal *Journal
	used    time.Time
}

// Use lends a run's journal to one caller at a time. It may be behind the store.
func (all *Cache) Use(ctx context.Context, id string, do func(*Journal) error) error {
	k := all.find(id)
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.journal == nil {
		run, err := all.Store.Run(ctx, "", id)
		if err != nil {
			return err
		}
		j, err := Open(ctx, all.Store, run.Head)
		if err != nil {
			return err
		}
		k.journal = j
	}
	err := do(k.journal)
	if err != nil || k.journal.Status() != scheduler.Running {
		k.journal = nil
	}
	return err
}

func (all *Cache) find(id string) *kept {
	all.mu.Lock()
	defer all.mu.Unlock()
	if time.Since(all.swept) > keepTime {
		maps.DeleteFunc(all.kept, func(_ string, k *kept) bool { return time.Since(k.used) > keepTime })
		all.swept = time.Now()
	}
	if all.kept == nil {
		all.kept = map[string]*kept{}
	}
	if all.kept[id] == nil {
		all.kept[id] = &kept{}
	}
	all.kept[id].used = time.Now()
	return all.kept[id]
}
