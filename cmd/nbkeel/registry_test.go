package main

import (
	"strings"
	"testing"

	"github.com/nbkeel/nbkeel/internal/command/chats"
	"github.com/nbkeel/nbkeel/internal/command/daemon"
	"github.com/nbkeel/nbkeel/internal/command/flows"
	"github.com/nbkeel/nbkeel/internal/command/run"
	"github.com/nbkeel/nbkeel/internal/op"
)

func TestEveryOperationIsDefinedWholeAndOnce(t *testing.T) {
	seen := map[string]bool{}
	for _, o := range registry(&daemon.Server{Pool: &run.Pool{}}, &flows.Service{}, &chats.Service{}) {
		for problem, has := range map[string]bool{
			"is defined twice":                   seen[o.Name],
			"has no summary":                     !o.Unlisted && o.Summary == "",
			"has no place in the help":           !o.Unlisted && o.Topic == "" && o.Group == nil,
			"has two words, and no group":        !o.Unlisted && strings.Contains(o.Name, " ") && o.Group == nil,
			"has a highest right, and no lowest": o.MaxRight != "" && o.Right == "",
			"edits cells with a reader's right":  o.EditsCells && o.Right == op.RightRead,
		} {
			if has {
				t.Errorf("%s %s", o.Name, problem)
			}
		}
		seen[o.Name] = true
	}
	if !seen["run"] || !seen["flow run"] {
		t.Errorf("the registry has only %v", seen)
	}
}
