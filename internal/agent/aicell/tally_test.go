package aicell

import "testing"

func TestTallyKnowsACostOnlyIfEveryCallHasOne(t *testing.T) {
	var tally *Tally
	if tally = tally.Add([]Exchange{{}}); tally != nil {
		t.Fatalf("a question that was turned away counts: %+v", tally)
	}
	tally = tally.Add([]Exchange{{Spent: Spend{Tokens: 5, Cost: new(0.25)}}, {Replayed: true}, {Spent: Spend{Tokens: 2, Cost: new(0.5)}}})
	if tally.Calls != 2 || tally.Replayed != 1 || tally.Tokens != 7 || *tally.Cost != 0.75 {
		t.Errorf("%+v", tally)
	}
	tally = tally.Add([]Exchange{{Spent: Spend{Uncounted: true}}})
	if spent := tally.Spent(); spent.Cost != nil || !spent.Uncounted || spent.Tokens != 7 {
		t.Errorf("after a call with no counts: %+v", spent)
	}
}
