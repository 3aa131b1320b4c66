//go:build unix

package statedir

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, dir, name, text string) {
	check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
	check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
}

func has(t *testing.T, dir, pattern, want string) {
	t.Helper()
	found, _ := filepath.Glob(filepath.Join(dir, pattern))
	if text, _ := os.ReadFile(append(found, "")[0]); string(text) != want {
		t.Errorf("%s in %s has %q, want %q", pattern, dir, text, want)
	}
}

func TestDefaultHomeIsNoCacheAndNotTemporary(t *testing.T) {
	t.Setenv("TMPDIR", "/t")
	inTemp := fmt.Sprint("/t/nbkeel-", os.Getuid())
	defer func(was func() string) { accountFolder = was }(accountFolder)
	accountFolder = func() string { return "/account" }
	for _, c := range []struct{ system, home, cache, local, present, former string }{
		{"linux", "/h", "/c", "", "/h/.local/state/nbkeel", ""},
		{"linux", "", "", "", "/account/.local/state/nbkeel", inTemp},
		{"linux", "", "/c", "", "/account/.local/state/nbkeel", "/c/nbkeel"},
		{"darwin", "/h", "/c", "", "/h/Library/Application Support/nbkeel", "/h/Library/Caches/nbkeel"},
		{"darwin", "", "/c", "", "/account/Library/Application Support/nbkeel", inTemp},
		{"freebsd", "/h", "", "", "/h/.local/state/nbkeel", "/h/.cache/nbkeel"},
		{"freebsd", "/h", "/c", "", "/h/.local/state/nbkeel", "/c/nbkeel"},
		{"windows", "", "", "/l", "/l/nbkeel", ""},
		{"windows", "", "", "", "/account/AppData/Local/nbkeel", inTemp},
	} {
		t.Setenv("HOME", c.home)
		t.Setenv("XDG_CACHE_HOME", c.cache)
		t.Setenv("LocalAppData", c.local)
		if got := defaultPlaces(c.system); got != (places{c.present, c.former}) {
			t.Errorf("%+v gives %+v", c, got)
		}
	}
}

// onBothDisks runs a test with a former home that can be renamed into place, and with one that must be copied.
func onBothDisks(t *testing.T, test func(*testing.T, places)) {
	for name, parent := range map[string]string{"same disk": t.TempDir(), "another disk": "/dev/shm"} {
		t.Run(name, func(t *testing.T) {
			caches, err := os.MkdirTemp(parent, "caches")
			if err != nil {
				t.Skip("there is no second file system")
			}
			p := places{filepath.Join(t.TempDir(), "Application Support", "nbkeel"), filepath.Join(caches, "nbkeel")}
			t.Cleanup(func() { _, _ = os.RemoveAll(caches), os.RemoveAll(socketsOf(p.former)) })
			write(t, p.former, "settings.toml", "mine")
			write(t, p.former, "journal/a/log.jsonl", "first")
			test(t, p)
		})
	}
}

func TestManyCommandsMoveTheHomeOnce(t *testing.T) {
	onBothDisks(t, func(t *testing.T, p places) {
		var commands sync.WaitGroup
		for i := range 8 {
			commands.Go(func() {
				root := p.settle()
				has(t, root, "settings.toml", "mine")
				write(t, root, fmt.Sprint("trail/", i), "added")
			})
		}
		commands.Wait()
		write(t, p.former, "trail/8", "added") // by an older program that still runs
		check(t, os.RemoveAll(filepath.Dir(p.former)))
		for i := range 9 {
			has(t, p.settle(), fmt.Sprint("trail/", i), "added")
		}
		has(t, p.present, "journal/a/log.jsonl", "first")
	})
}

func TestHomeStaysWhileADaemonRunsInIt(t *testing.T) {
	onBothDisks(t, func(t *testing.T, p places) {
		write(t, socketsOf(p.former), DaemonLock, "")
		daemon := flock.New(filepath.Join(socketsOf(p.former), DaemonLock))
		check(t, daemon.Lock())
		if root := p.settle(); root != p.former {
			t.Errorf("the home is %s", root)
		}
		check(t, daemon.Close())
		has(t, p.settle(), "settings.toml", "mine")
		has(t, p.present, "settings.toml", "mine")
	})
}

func TestMoveGoesOnAfterACrashInTheCopy(t *testing.T) {
	onBothDisks(t, func(t *testing.T, p places) {
		write(t, p.present+".partial", "settings.toml", "mi")
		has(t, p.settle(), "settings.toml", "mine")
		has(t, p.present, "journal/a/log.jsonl", "first")
	})
}

func TestTwoHomesAreJoinedWithNothingLost(t *testing.T) {
	onBothDisks(t, func(t *testing.T, p places) {
		write(t, p.present, "settings.toml", "newer")
		write(t, p.present, "journal/b/log.jsonl", "second")
		root := p.settle()
		has(t, root, "settings.toml", "newer")
		has(t, root, "former-home-*/settings.toml", "mine")
		has(t, root, "journal/a/log.jsonl", "first")
		has(t, root, "journal/b/log.jsonl", "second")
		has(t, p.former, "settings.toml", "newer")
	})
}
