package retry

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

func TestRetryAfterIsSecondsOrADate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for header, want := range map[string]time.Duration{
			"2": 2 * time.Second, "0.5": time.Second / 2, "1e30": 1e9 * time.Second, "": 0, "-1": 0, "NaN": 0, "soon": 0,
			time.Now().Add(time.Minute).UTC().Format(http.TimeFormat): time.Minute,
		} {
			if got := After(&http.Response{Header: http.Header{"Retry-After": {header}}}); got != want {
				t.Errorf("%q gives %v", header, got)
			}
		}
	})
}

func TestBackOffDoublesUpToALimit(t *testing.T) {
	for tries, most := range map[int]time.Duration{1: time.Second / 2, 3: 2 * time.Second, 7: 32 * time.Second, 500: 32 * time.Second} {
		if got := BackOff(tries); got > most || got < most*3/4 {
			t.Errorf("after %d tries it waits %v", tries, got)
		}
	}
}

func TestSleepEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Sleep(ctx, time.Hour); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
