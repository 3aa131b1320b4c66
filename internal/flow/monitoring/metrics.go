package monitoring

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"runtime"
	"time"

	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
	"github.com/nbkeel/nbkeel/internal/flow/store"
)

// Metrics answers with all the metrics. It is for the caller to decide who may see them.
func (m *Monitor) Metrics(w http.ResponseWriter, _ *http.Request) {
	p, h := &page{}, m.readiness()
	p.single("nbkeel_build_info", "The program's version.", 1, label("version", m.Version))
	p.declare("nbkeel_dependency_up", "gauge", "Whether the store and Temporal answer.")
	value := map[string]float64{up: 1, down: 0}
	if p.sample("nbkeel_dependency_up", value[h.Store], label("name", "store")); m.Temporal != nil {
		p.sample("nbkeel_dependency_up", value[h.Temporal], label("name", "temporal"))
	}
	requests.write(p, "nbkeel_http_request_duration_seconds", "Requests that this process has answered.")
	if m.writeCells(p); h.Store == up {
		m.writeRuns(p)
	}
	m.writePool(p)
	writeProcess(p)
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = p.WriteTo(w)
}

func (m *Monitor) writeCells(p *page) {
	attempts.write(p, "nbkeel_attempt_duration_seconds", "Attempts at cells that have ended in this process.")
	cells.Lock()
	defer cells.Unlock()
	p.single("nbkeel_model_tokens_total", "Tokens that those attempts used.", float64(cells.spent.Tokens))
	p.single("nbkeel_model_cost_dollars_total", "What those attempts are known to have cost.", cells.spent.Cost)
	p.single("nbkeel_unpriced_attempts_total", "Attempts whose cost is not known.", float64(cells.unpriced))
	if p.single("nbkeel_slots_in_use", "Cells at work in this process.", float64(cells.atWork)); m.Slots > 0 {
		p.single("nbkeel_slots", "Cells that this worker may run at once.", float64(m.Slots))
	}
}

// writeRuns spends at most a hundredth of its time on counting, however large the store is.
func (m *Monitor) writeRuns(p *page) {
	counts := m.census.get(func() ([]store.Count, time.Duration) {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		began := time.Now()
		counts, err := m.Store.CountRuns(ctx)
		if err != nil {
			slog.Warn("the runs could not be counted", "error", err)
			return nil, time.Minute
		}
		return counts, 100 * time.Since(began)
	})
	if counts == nil {
		return
	}
	gates, age := 0, 0.0
	p.declare("nbkeel_runs", "gauge", "Runs in the store.")
	for _, c := range counts {
		p.sample("nbkeel_runs", float64(c.Runs), label("status", string(c.Status)))
		if gates += c.Gates; c.Status == scheduler.Running && c.Runs > 0 {
			age = max(time.Since(c.Oldest).Seconds(), 0)
		}
	}
	p.single("nbkeel_gates_waiting", "Gates that wait for a person.", float64(gates))
	p.single("nbkeel_oldest_work_age_seconds", "The longest that any run with work to do has gone without a step.", age)
}

func (m *Monitor) writePool(p *page) {
	pool := m.Store.Pool()
	p.single("nbkeel_store_connections_in_use", "Connections to the store that are busy.", float64(pool.InUse))
	p.single("nbkeel_store_connections_max", "Connections that this process may open.", float64(pool.MaxOpenConnections))
	p.single("nbkeel_store_wait_seconds_total", "Time spent waiting for a free connection.", pool.WaitDuration.Seconds())
}

// writeProcess leaves out what the system doesn't tell.
func writeProcess(p *page) {
	var size, resident int
	text, _ := os.ReadFile("/proc/self/statm")
	if _, err := fmt.Sscan(string(text), &size, &resident); err == nil {
		p.single("process_resident_memory_bytes", "Memory in use, without that of kernels and scripts.", float64(resident*os.Getpagesize()))
	}
	if open, err := os.ReadDir("/dev/fd"); err == nil {
		p.single("process_open_fds", "Open files and sockets.", float64(len(open)))
	}
	p.single("go_goroutines", "Goroutines that exist.", float64(runtime.NumGoroutine()))
	p.single("nbkeel_log_lines_dropped_total", "Lines that the log's reader was too slow for.", float64(dropped.Load()))
}
