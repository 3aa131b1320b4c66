// Package retry owns the waits between one attempt at a request and the next.
package retry

import (
	"context"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"
)

// After returns the wait that a response asks for, or 0.
func After(response *http.Response) time.Duration {
	header := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(header, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, 1e9) * float64(time.Second))
	}
	if when, err := http.ParseTime(header); err == nil {
		return time.Until(when)
	}
	return 0
}

// BackOff doubles from half a second, and is spread so that parallel callers don't return together.
func BackOff(tries int) time.Duration {
	full := 500 * time.Millisecond << min(tries-1, 6)
	return full - rand.N(full/4)
}

// Sleep waits, unless ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
