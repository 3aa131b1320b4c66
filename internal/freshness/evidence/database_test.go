package evidence

import (
	"bytes"
	"database/sql"
	"io"
	"os"
	"path/filepath"
	"testing"

	_ "modernc.org/sqlite"
)

func openInWALMode(t testing.TB) (path string, run func(string)) {
	path = filepath.Join(t.TempDir(), "a.db")
	db, err := sql.Open("sqlite", path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	run = func(statement string) {
		if _, err := db.Exec(statement); err != nil {
			t.Fatal(err)
		}
	}
	run("pragma journal_mode=wal; create table t(v); insert into t values (zeroblob(9000))")
	return path, run
}

func TestACommitChangesADatabasesTokenAndACheckpointDoesNot(t *testing.T) {
	path, run := openInWALMode(t)
	for _, checkpoint := range []string{"passive", "restart", "truncate"} {
		before := Token(path)
		run("insert into t values (1)")
		committed := Token(path)
		run("pragma wal_checkpoint(" + checkpoint + ")")
		if after := Token(path); committed == before || after != committed {
			t.Errorf("%s: the tokens are %s, %s and %s", checkpoint, before, committed, after)
		}
	}
}

func FuzzReadLog(f *testing.F) {
	path, _ := openInWALMode(f)
	log, _ := os.ReadFile(path + sqliteLog)
	f.Add(log)
	f.Fuzz(func(_ *testing.T, log []byte) {
		_ = readLog(bytes.NewReader(log)).apply(io.Discard, bytes.NewReader(nil), bytes.NewReader(log))
	})
}
