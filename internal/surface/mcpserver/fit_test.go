package mcpserver

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/flow"
)

func TestAnswersFitAndKeepTheirIDs(t *testing.T) {
	t.Parallel()
	text := rapid.Custom(func(t *rapid.T) any {
		return strings.Repeat(rapid.SampledFrom([]string{"a", "\"\n", "\x01", "語"}).Draw(t, "piece"), rapid.IntRange(0, 3000).Draw(t, "times"))
	})
	cell := rapid.Map(text, func(output any) any { return map[string]any{"id": "c", "output": []any{output}} })
	rapid.Check(t, func(t *rapid.T) {
		fields := map[string]any{"run_id": "run_7hx2m4kqzt3a", "result": text.Draw(t, "result"), "cells": rapid.SliceOfN(cell, 0, 30).Draw(t, "cells")}
		whole, budget := string(flow.Encode(fields)), rapid.IntRange(400, 4000).Draw(t, "budget")
		answer := fit(fields, budget)
		var got map[string]any
		if err := json.Unmarshal([]byte(answer), &got); err != nil || textview.Tokens(answer) > budget || got["run_id"] != fields["run_id"] {
			t.Fatalf("%d tokens, error %v: %s", textview.Tokens(answer), err, answer)
		}
		if fits := textview.Tokens(whole) <= budget; fits != (answer == whole) || fits != (got["clipped"] == nil) {
			t.Fatalf("a cut must be both needed and declared: %s", answer)
		}
	})
}
