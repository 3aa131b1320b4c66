package secret

import (
	"encoding/json"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/zalando/go-keyring"

	"github.com/nbkeel/nbkeel/internal/base/fault"
)

func startAnew(t *testing.T) {
	t.Setenv("NBKEEL_HOME", t.TempDir())
	keyring.MockInit()
	known = memory{}
	t.Cleanup(func() { known = memory{} })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPlaces(t *testing.T) {
	startAnew(t)
	must(t, Put("A", "in the file", File))
	must(t, Put("B", "in the keyring", Keyring))
	must(t, Put("C", "overridden", File))
	env := map[string]string{"A": "shadowed", "NBKEEL_SECRET_C": "the override", "D": "from the environment"}
	const all = "in the file, in the keyring, the override, from the environment"
	if got := Redact(all); got != "[redacted A], [redacted B], the override, from the environment" {
		t.Errorf("before any is resolved: %s", got)
	}
	var values []string
	for _, name := range []string{"A", "B", "C", "D"} {
		value, _ := Get(name, func(name string) string { return env[name] })
		values = append(values, value)
	}
	if got := strings.Join(values, ", "); got != all || Redact(all) != "[redacted A], [redacted B], [redacted C], [redacted D]" {
		t.Errorf("got %s, redacted as %s", got, Redact(all))
	}
	text, _ := os.ReadFile(Path())
	if info, _ := os.Stat(Path()); strings.Contains(string(text), "in the keyring") || info.Mode().Perm() != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the store has mode %v, and holds %s", info.Mode(), text)
	}
	must(t, Remove("B"))
	if _, err := keyring.Get(service(), "B"); err == nil {
		t.Error("B is still in the keyring")
	}
	if _, ok := Get("B", nil); ok || Redact("in the keyring") != "[redacted B]" {
		t.Error("a removed credential must be gone, and still be redacted")
	}
}

func TestAStoreThatCannotBeReadIsKept(t *testing.T) {
	startAnew(t)
	must(t, Put("A", "hunter2", File))
	for _, text := range []string{`{"format":2}`, `{"format":1,"credentials":hunter2`} {
		must(t, os.WriteFile(Path(), []byte(text), 0o600))
		_, unread := Lookup("A", nil)
		for _, err := range []error{unread, Put("B", "value", File)} {
			if !fault.Is(err, fault.IO) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("with %s: %v", text, err)
			}
		}
		if now, _ := os.ReadFile(Path()); string(now) != text {
			t.Errorf("it became %s", now)
		}
	}
}

func TestRedactAll(t *testing.T) {
	type word string
	type inner struct{ Text string }
	type result struct {
		inner
		State word
		List  []*inner
		Any   any
		Data  map[string]json.RawMessage
	}
	build := func(text string) *result {
		return &result{inner{text}, "fresh", []*inner{nil, {text}}, map[string]any{text: []any{text, 1}}, map[string]json.RawMessage{
			"image/png": []byte(`"fresh"`), "application/json": []byte(`{"a": [NaN, "` + text + `"], "image/png": "fresh"}`),
		}}
	}
	original := build("fresh")
	got := RedactAll((*Set)(nil).With("K", "fresh"), original)
	if diff := cmp.Diff([]*result{build(Mark("K")), build("fresh")}, []*result{got, original}, cmp.AllowUnexported(result{})); diff != "" {
		t.Error(diff)
	}
}

func TestAWaitForTheKeyringHoldsUpNobodyElse(t *testing.T) {
	startAnew(t)
	must(t, Put("A", "in the file", File))
	must(t, Put("B", "in the keyring", Keyring))
	synctest.Test(t, func(t *testing.T) {
		known = memory{}
		unlocked := make(chan struct{})
		keyringGet = func(service, name string) (string, error) {
			<-unlocked
			return keyring.Get(service, name)
		}
		defer func() { keyringGet = keyring.Get }()
		Current() // the process starts, and gives up on the keyring

		must(t, os.Chtimes(Path(), time.Time{}, time.Unix(1, 0))) // as when another process stores a value
		found := make(chan string)
		go func() {
			value, _ := Get("B", nil)
			found <- value
		}()
		synctest.Wait()
		if !known.TryLock() {
			t.Fatal("the wait holds the lock")
		}
		known.Unlock()
		began := time.Now()
		other, _ := Get("A", nil)
		if got := Redact(other); got != Mark("A") || !time.Now().Equal(began) {
			t.Errorf("got %s after %v", got, time.Since(began))
		}
		close(unlocked)
		if got := Redact(<-found); got != Mark("B") {
			t.Errorf("got %s", got)
		}
		Refresh()
	})
}
