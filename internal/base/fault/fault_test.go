package fault

import (
	"context"
	"errors"
	"fmt"
	"testing"
)

func TestEveryErrorGetsACodeAndANextStep(t *testing.T) {
	for err, want := range map[error]Code{
		fmt.Errorf("saving: %w", New(Conflict, "it has changed").Next("read it again")): Conflict,
		fmt.Errorf("running: %w", context.Canceled):                                     Interrupted,
		errors.New("100%d"): Internal,
	} {
		if got := From(err); got.Code != want || got.Hint == "" || !Is(err, want) {
			t.Errorf("%v became %+v", err, got)
		}
	}
	if Is(nil, Internal) {
		t.Error("nil counts as an error")
	}
}
