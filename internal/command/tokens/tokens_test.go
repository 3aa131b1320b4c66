package tokens

import (
	"testing"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
)

func TestExpiry(t *testing.T) {
	from := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for life, want := range map[string]time.Time{"": {}, "90m": from.Add(90 * time.Minute), "30d": from.AddDate(0, 0, 30)} {
		if got, err := expiry(from, life); err != nil || !got.Equal(want) {
			t.Errorf("%q ends %v, %v", life, got, err)
		}
	}
	for _, life := range []string{"0", "0d", "-1d", "-5m", "d", "for ever"} {
		if got, err := expiry(from, life); !fault.Is(err, fault.Usage) {
			t.Errorf("%q ends %v, %v", life, got, err)
		}
	}
}
