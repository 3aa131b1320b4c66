//go:build unix && cluster

package e2e

import (
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
)

// A history is that of one execution of a run's workflow, as Temporal has it.
type history struct {
	*historypb.History
	t testing.TB
}

func (s *servers) client(t testing.TB, namespace string) client.Client {
	t.Helper()
	c, err := client.NewLazyClient(client.Options{
		HostPort: s.TemporalAddress(), Namespace: namespace, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler)),
	})
	check(t, err)
	t.Cleanup(c.Close)
	return c
}

// histories waits until a run has no open workflow, and returns its last history and those which that continues, in order.
func histories(t testing.TB, c client.Client, run string) (all []history) {
	t.Helper()
	id := path.Base(run)
	var execution string
	eventually(t, "the workflow closes", func() bool {
		described, err := c.DescribeWorkflow(t.Context(), id, "")
		if err != nil {
			return false
		}
		execution = described.WorkflowExecution.RunID
		return described.Status == enums.WORKFLOW_EXECUTION_STATUS_COMPLETED
	})
	for execution != "" {
		h := history{&historypb.History{}, t}
		for events := c.GetWorkflowHistory(t.Context(), id, execution, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
			event, err := events.Next()
			check(t, err)
			h.Events = append(h.Events, event)
		}
		all, execution = slices.Insert(all, 0, h), h.Events[0].GetWorkflowExecutionStartedEventAttributes().ContinuedExecutionRunId
	}
	return all
}

// wire is the history's own bytes, in which payloads are not encoded again.
func (h history) wire() string {
	data, err := h.Marshal()
	check(h.t, err)
	return string(data)
}

// keep writes the history for internal/flow/cluster's replay test, if that is asked for, with nothing of this machine in it.
func (h history) keep(name string) {
	dir := os.Getenv("NBKEEL_KEEP_HISTORIES")
	if dir == "" {
		return
	}
	data, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(h.History)
	check(h.t, err)
	host, _ := os.Hostname()
	text := strings.NewReplacer("@"+host, "@host", `"`+host+":", `"host:`).Replace(string(data))
	text = regexp.MustCompile(`,\s*\{"eventId"`).ReplaceAllString(text, ",\n{\"eventId\"")
	check(h.t, os.MkdirAll(dir, 0o777))
	check(h.t, os.WriteFile(filepath.Join(dir, name+".json"), []byte(text+"\n"), 0o666))
}
