package monitoring

import (
	"io"
	"log/slog"
	"testing"
)

// The probes, the metrics and the lines of the log are tested on the built program, in e2e.

func TestALogThatNobodyReadsStopsNothing(t *testing.T) {
	t.Setenv("NBKEEL_HOME", t.TempDir())
	reader, unread := io.Pipe()
	flush, err := LogTo(unread, "json", "info")
	if err != nil {
		t.Fatal(err)
	}
	for range 5000 {
		slog.Info("a line")
	}
	if dropped.Load() == 0 {
		t.Error("no dropped line was counted")
	}
	_ = reader.Close()
	flush()
}
