package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

// released is where testdata/release/make.sh had release 0.1.0 store its state, which is named for absolute paths.
const released = "/tmp/nbkeel-upgrade"

// unpackRelease returns the project of that release, with its home. One test at a time has the folder.
func unpackRelease(t *testing.T) *project {
	t.Parallel()
	turn := flock.New(released+".lock", flock.SetPermissions(0o644))
	check(t, turn.Lock())
	t.Cleanup(func() { _, _ = os.RemoveAll(released), turn.Close() })
	check(t, os.RemoveAll(released))
	check(t, os.Mkdir(released, 0o700))
	p := projectIn(t, filepath.Join(released, "project"), t.Cleanup)
	p.home = filepath.Join(released, "home")
	p.setenv("NBKEEL_HOME=" + p.home)
	p.launch(exec.Command("tar", "-xzmf", filepath.Join(repo, "e2e", "testdata", "release", "0.1.0.tar.gz"), "-C", released)).wait(0)

	waiting, _ := filepath.Glob(filepath.Join(p.home, "approvals", "*.json")) // one lasts for a week
	p.write(waiting[0], regexp.MustCompile(`"time":"[^"]*"`).ReplaceAllString(p.read(waiting[0]), `"time":"`+time.Now().UTC().Format(time.RFC3339)+`"`))
	return p
}

func TestOpensAllThatTheFirstReleaseStored(t *testing.T) {
	p := unpackRelease(t)
	p.checkReleasedState(filepath.Join(released, "private"))
}

func (p *project) checkReleasedState(private string) {
	t := p.t
	verdicts := func(name string) []string { return p.json(0, "status", name).at("cells").each("state") }

	then := p.stored(filepath.Join(released, "verified.json")).at("verify")
	p.json(0, "log", "--verify").is("verify.records", then.text("records")).is("verify.head", then.text("head"))

	equal(t, verdicts("sales.ipynb"), []string{"fresh", "fresh", "stale"})
	equal(t, verdicts(filepath.Join(private, "plain.ipynb")), []string{"fresh", "fresh"})
	p.write("price.txt", "21\n")
	equal(t, verdicts("sales.ipynb"), []string{"stale", "stale", "stale"})
	p.write("price.txt", "20\n")

	contains(t, p.run(0, "history", "sales.ipynb").output(), "run", "start", "delete", "edit")
	p.run(0, "undo", "sales.ipynb")
	equal(t, p.sources("sales.ipynb")[2], `note = "first"`)
	p.run(0, "restore", "sales.ipynb", "c3")
	equal(t, p.printed("sales.ipynb", 3), "spare\n")
	p.run(0, "edit", "sales.ipynb", "c1", "--source", "print(price)")
	p.run(0, "undo", "sales.ipynb", "--to", "start")
	equal(t, verdicts("sales.ipynb"), []string{"fresh", "fresh", "fresh", "fresh"})

	listed := p.json(0, "approvals", "list").is("approvals.0.agent", "asking").is("approvals.0.workspace", p.dir).
		is("grants.0.agent", "granted").is("grants.0.workspace", p.dir)
	p.run(0, "approvals", "allow", listed.text("approvals.0.id"))
	p.as("granted", 0, "edit", "shared.ipynb", "c0", "--source", "x = 4")
	p.json(0, "trust").is("trusted", "true")
	p.as("barred", 3, "edit", "shared.ipynb", "c0", "--source", "x = 6") // by the user's own settings
	p.as("stranger", 4, "edit", "shared.ipynb", "c0", "--source", "x = 7")

	contains(t, p.run(0, "eval", "shared.ipynb", `print("${credentials.DB_PASSWORD}".upper()[::-1])`).output(), "DROWSSAP-PU-EDAM")
	contains(t, p.run(0, "run", "ask.ipynb").output(), "It is four.", "1 recorded answer replayed")

	run := p.json(0, "flow", "runs").is("runs.0.status", "paused").text("runs.0.run_id")
	contains(t, p.run(0, "flow", "gate", run, "check", "approve").output(), "signed 42")
	token := strings.TrimSpace(p.read(filepath.Join(released, "token")))
	p.serveAPI().as(token).call(200, "GET /whoami", "").is("name", "nightly").is("role", "operator")

	p.run(0, "log", "--verify", "--head", then.text("head"))
}

func TestFirstReleasesStateFollowsAMove(t *testing.T) {
	for name, seen := range map[string]bool{"after the upgrade": true, "before the upgrade": false} {
		t.Run(name, func(t *testing.T) {
			p := unpackRelease(t)
			written := time.Now().Add(time.Hour) // as if the release had just written the notebooks and noted that
			notes, _ := filepath.Glob(filepath.Join(p.home, "journal", "*", "notes", "sighting"))
			for _, path := range append(notes, p.path("sales.ipynb"), p.path("shared.ipynb")) {
				check(t, os.Chtimes(path, written, written))
			}
			if seen {
				p.run(0, "status", "sales.ipynb")
			}
			p.sh("cp -R ../project ../copy; mv sales.ipynb renamed.ipynb; mv ../project ../moved")
			copied, moved := p.in("../copy"), p.in("../moved")
			copied.json(0, "log", "--verify").is("verify.records", "0")
			lacks(t, copied.run(0, "history", "sales.ipynb").output(), "delete")

			moved.run(0, "log", "--verify", "--head", p.stored(filepath.Join(released, "verified.json")).text("verify.head"))
			moved.json(0, "flow", "runs").is("runs.0.status", "paused")
			moved.run(0, "restore", "renamed.ipynb", "c3")
			moved.isTrusted(seen)
		})
	}
}
