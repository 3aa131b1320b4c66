package store

import "sync"

// news wakes those in this process who wait on a run. What other processes write is only found by looking.
type news struct {
	mu      sync.Mutex
	waiters map[string]map[chan struct{}]bool
}

// Watch returns a channel that gets a value after this process has written to a run's journal.
func (s *Store) Watch(run string) (written <-chan struct{}, stop func()) {
	n, signal := &s.news, make(chan struct{}, 1)
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.waiters == nil {
		n.waiters = map[string]map[chan struct{}]bool{}
	}
	if n.waiters[run] == nil {
		n.waiters[run] = map[chan struct{}]bool{}
	}
	n.waiters[run][signal] = true
	return signal, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		if delete(n.waiters[run], signal); len(n.waiters[run]) == 0 {
			delete(n.waiters, run)
		}
	}
}

func (n *news) tell(run string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for signal := range n.waiters[run] {
		select {
		case signal <- struct{}{}:
		default:
		}
	}
}
