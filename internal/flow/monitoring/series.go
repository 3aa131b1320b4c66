package monitoring

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A page is metrics in Prometheus's text format.
type page struct{ bytes.Buffer }

func (p *page) declare(name, kind, help string) {
	fmt.Fprintf(p, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, kind)
}

func (p *page) sample(name string, value float64, l ...string) {
	if p.WriteString(name); len(l) > 0 {
		fmt.Fprintf(p, "{%s}", strings.Join(l, ","))
	}
	fmt.Fprintf(p, " %s\n", strconv.FormatFloat(value, 'f', -1, 64))
}

// single writes a metric that has one sample.
func (p *page) single(name, help string, value float64, l ...string) {
	kind := "gauge"
	if strings.HasSuffix(name, "_total") {
		kind = "counter"
	}
	p.declare(name, kind, help)
	p.sample(name, value, l...)
}

// label is for the program's own words, which Go and Prometheus quote alike. Nothing that a client chose
// may be a value, as each one is kept for ever.
func label(name, value string) string { return name + "=" + strconv.Quote(value) }

// bounds are in seconds, from a read of the store to a long cell.
var bounds = [...]float64{0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 600, 3600}

// A histogram counts durations for each set of labels.
type histogram struct {
	mu     sync.Mutex
	series map[string]tally
}

type tally struct {
	within     [len(bounds)]float64
	count, sum float64
}

func (h *histogram) observe(took time.Duration, l ...string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.series == nil {
		h.series = map[string]tally{}
	}
	key := strings.Join(l, ",")
	t := h.series[key]
	for i, bound := range bounds {
		if took.Seconds() <= bound {
			t.within[i]++
		}
	}
	t.count, t.sum = t.count+1, t.sum+took.Seconds()
	h.series[key] = t
}

func (h *histogram) write(p *page, name, help string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	p.declare(name, "histogram", help)
	for _, key := range slices.Sorted(maps.Keys(h.series)) {
		t := h.series[key]
		for i, bound := range bounds {
			p.sample(name+"_bucket", t.within[i], key, label("le", fmt.Sprint(bound)))
		}
		p.sample(name+"_bucket", t.count, key, label("le", "+Inf"))
		p.sample(name+"_sum", t.sum, key)
		p.sample(name+"_count", t.count, key)
	}
}
