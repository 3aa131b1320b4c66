package cluster

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

// A worker of this version must be able to take over the workflows that earlier versions began. If this
// fails, put the change behind workflow.GetVersion; never record a history again to make it pass.
//
// To add histories, give a test in e2e a call of history.keep, and run
//
//	NBKEEL_KEEP_HISTORIES=/tmp/histories make test-cluster
//
// Then copy the ones that show something new into testdata, under new names.
func TestRecordedHistoriesReplay(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob("testdata/*.json")
	var all strings.Builder
	for _, file := range files {
		replayer := worker.NewWorkflowReplayer()
		replayer.RegisterWorkflowWithOptions(drive, workflow.RegisterOptions{Name: workflowName})
		if err := replayer.ReplayWorkflowHistoryFromJSONFile(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), file); err != nil {
			t.Errorf("%s: %v", file, err)
		}
		text, _ := os.ReadFile(file)
		all.Write(text)
	}
	for _, part := range []string{
		"MARKER_RECORDED", "ACTIVITY_TASK_COMPLETED", "TIMER_FIRED", "EXECUTION_SIGNALED", "TIMEOUT_TYPE_HEARTBEAT",
		"CONTINUED_AS_NEW", "continuedExecutionRunId",
	} {
		if !strings.Contains(all.String(), part) {
			t.Errorf("no history has %s", part)
		}
	}
}
