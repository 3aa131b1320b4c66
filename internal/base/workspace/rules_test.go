package workspace

import "testing"

func TestRulesFit(t *testing.T) {
	call := Rule{Agent: "claude-2", Effect: "write", Tool: "github/create_issue", Path: "reports/q3/a.ipynb"}
	for rule, want := range map[Rule]bool{
		{}: true, {Agent: "claude"}: true, {Agent: "cl*"}: true, {Agent: "claude-3"}: false, {Agent: "codex"}: false,
		{Effect: "write"}: true, {Effect: "execute"}: false, {Tool: "*"}: true, {Tool: "github/*"}: true, {Tool: "github"}: false,
		{Path: "reports"}: true, {Path: "./reports/"}: true, {Path: "report"}: false, {Path: "**/a.ipynb"}: true, {Path: "*.ipynb"}: false,
		{Path: "reports/**/*.ipynb"}: true, {Path: "reports/*.ipynb"}: false, {Path: "."}: true, {Agent: "claude", Path: "other"}: false,
	} {
		rule.Decision = Deny
		if got := Decide([]Rule{rule}, call) == Deny; got != want {
			t.Errorf("%+v fits: %t", rule, got)
		}
	}
	if Decide([]Rule{{Path: "**", Decision: Allow}}, Rule{Tool: "shell"}) != "" {
		t.Error("a rule for paths decided a call that has none")
	}
}
