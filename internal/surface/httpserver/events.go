package httpserver

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/command/flows"
	"github.com/nbkeel/nbkeel/internal/flow/scheduler"
	"github.com/nbkeel/nbkeel/internal/flow/store"
	"github.com/nbkeel/nbkeel/internal/op"
)

// lateness is how far back a stream looks for runs, as a write can be seen later than one that has a later time.
const lateness = 5 * time.Second

// fetch has an operation done whose result the route itself needs.
func fetch[Result op.Result](ctx context.Context, x *exchange, name string, input any) (Result, error) {
	answer, err := x.Do(ctx, name, input, nil)
	result, ok := answer.Result.(Result)
	if err == nil && !ok {
		err = fault.New(fault.Refused, "%s waits for a person's approval", name).Next("ask them to answer it, and send the request again")
	}
	return result, err
}

// refetch is fetch for a stream's next turn. An agent's first has passed the approval rules, and is in the audit log.
func refetch[Result op.Result](ctx context.Context, x *exchange, name string, input any) (Result, error) {
	select {
	case <-ctx.Done():
	case <-time.After(pollTime):
	}
	x.Caller.Agent = ""
	result, err := fetch[Result](ctx, x, name, input)
	return result, cmp.Or(err, x.Check(ctx))
}

func lastEventID(r *http.Request) string {
	return cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after"))
}

func badEventID(id string) error {
	return fault.New(fault.Usage, "%.80q is not the id of an event of this stream", id).Next("send the last id that came, or none")
}

// followRun sends a run's journal, and its summary whenever the status changes, until it has ended.
func followRun(w http.ResponseWriter, x *exchange) error {
	after, err := strconv.ParseUint(cmp.Or(lastEventID(x.request), "0"), 10, 31)
	if err != nil {
		return badEventID(lastEventID(x.request))
	}
	in := &flows.EventsInput{RunRef: flows.RunRef{Run: x.request.PathValue("run")}, After: int(after)}
	news, err := fetch[*flows.Events](x.request.Context(), x, "flow events", in)
	if err != nil {
		return err
	}
	if news.Status.Over() && len(news.Events) == 0 {
		w.WriteHeader(http.StatusNoContent) // a browser connects again after any other answer
		return nil
	}
	ctx, stream := x.Stream(w, x.request)
	for told := scheduler.Status(""); err == nil; news, err = refetch[*flows.Events](ctx, x, "flow events", in) {
		for _, e := range news.Events {
			stream.Send(strconv.Itoa(e.Seq), string(e.Kind), e)
			in.After = e.Seq
		}
		if news.Status != told {
			stream.Send("", "status", news.Run)
		}
		if told = news.Status; news.Status.Over() {
			break
		}
	}
	stream.Close(err)
	return nil
}

// followRuns sends the summary of each run that changes. Its ids are times, and one that catches up may get a summary twice.
func followRuns(w http.ResponseWriter, x *exchange) (err error) {
	latest := time.Now()
	if id := lastEventID(x.request); id != "" {
		if latest, err = time.Parse(time.RFC3339Nano, id); err != nil {
			return badEventID(id)
		}
	}
	in := &flows.RunsInput{Since: latest.Add(-lateness), Limit: math.MaxInt32}
	changed, err := fetch[*flows.Runs](x.request.Context(), x, "flow runs", in)
	if err != nil {
		return err
	}
	ctx, stream := x.Stream(w, x.request)
	for told := map[store.Run]bool{}; err == nil; changed, err = refetch[*flows.Runs](ctx, x, "flow runs", in) {
		slices.SortFunc(changed.Runs, func(a, b store.Run) int { return a.UpdatedAt.Compare(b.UpdatedAt) })
		current := map[store.Run]bool{}
		for _, run := range changed.Runs {
			if current[run] = true; !told[run] {
				stream.Send(run.UpdatedAt.Format(time.RFC3339Nano), "run", run)
			}
			if since := run.UpdatedAt.Add(-lateness); since.After(in.Since) {
				in.Since = since
			}
		}
		told = current
	}
	stream.Close(err)
	return nil
}
