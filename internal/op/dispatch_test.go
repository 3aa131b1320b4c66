package op

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheWaitForAPersonCountsAgainstMaxWait(t *testing.T) {
	t.Parallel()
	work := Define(Spec{Name: "work", Effect: Execute, Place: Daemon}, func(context.Context, *Call, *struct{}) (*Message, error) { return &Message{}, nil })
	for waited, want := range map[time.Duration]time.Duration{0: 45 * time.Second, 40 * time.Second: 5 * time.Second, time.Minute: 0} {
		synctest.Test(t, func(t *testing.T) {
			left := time.Duration(-1)
			d := Dispatcher{
				Approve: func(context.Context, *Request) (Result, error) {
					time.Sleep(waited)
					return nil, nil
				},
				Daemon: func(_ context.Context, r Request) (Answer, error) {
					left = *r.MaxWait
					return Answer{Result: &Message{}}, nil
				},
			}
			_, err := d.do(t.Context(), Request{Op: work, Input: work.NewInput(), Caller: Caller{Agent: "pat"}, MaxWait: new(45 * time.Second)})
			if err != nil || left != want {
				t.Errorf("after %v of waiting for approval, the job gets %v (%v), want %v", waited, left, err, want)
			}
		})
	}
}
