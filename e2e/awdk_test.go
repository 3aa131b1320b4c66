//go:build unix

package e2e

import (
	"path/filepath"
	"testing"
)

func TestAwdkClientWorksUnchanged(t *testing.T) {
	costly(t)
	host := newProject(t)
	host.modelAnswers(func() string { return flagged })
	url, token := host.serveAPI().url, host.tokenFor("operator")
	person := host.visitor(url, token)
	env := []string{
		"AITHER_GENESIS_URL=" + url, "AITHER_API_KEY=" + token, "HOME=" + t.TempDir(),
		// No check for updates, no telemetry, and no address but loopback.
		"ADK_NO_UPDATE_CHECK=1", "AITHER_OFFLINE=1", "AITHER_PHONEHOME=false", "AITHER_AIR_GAP=strict",
	}
	run := func(status int, program string, args ...string) value {
		t.Helper()
		cmd := person.program(filepath.Join(repo, ".tools", "awdk", "bin", program), args...)
		cmd.Env = env
		return person.launch(cmd).wait(status).json()
	}
	adk := func(status int, args ...string) value {
		t.Helper()
		return run(status, "adk", append([]string{"notebook"}, args...)...)
	}

	id := adk(0, "plan", "Flag", "high", "prices").is("success", "true").is("notebook.name", "flagged").text("notebook.id")
	adk(0, "list", "--status", "draft").is("total", "1").is("notebooks.0.id", id)
	adk(0, "get", id).is("id", id).is("cells.1.type", "checkpoint")
	started := adk(0, "run", id, "--var", "limit=50").text("run.run_id")
	person.run(4, "flow", "resume", started)
	person.run(0, "flow", "gate", started, "ok", "approve")
	adk(0, "status", started).is("status", "completed").is("cells.2.output", "Flagged [90,120]")
	adk(0, "export", id, "-o", "cli.ipynb")
	person.stored("cli.ipynb").is("nbformat", "4")
	contains(t, adk(1, "get", "nb_none").text("error"), "HTTP 404", "nb_none")

	seen := run(0, "python", filepath.Join(repo, "e2e", "testdata", "awdk_client.py"))
	seen.is("list.total", "2").is("get.name", "flagged").is("status.status", "paused").is("status.gates.0.message", "Flag []?")
	contains(t, person.read(seen.text("export.path")), "checkpoint")
	contains(t, seen.text("no_token.error"), "HTTP 403")
}
