package store

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

const (
	sqliteFile = "store.db"
	madeFile   = "store.made" // shows that the store has had tables
)

// Folder makes the folder of a workspace's embedded store. It is in nbkeel's home, so that a cloned
// repository can't bring tokens or approvals with it.
func Folder(root string) (string, error) {
	return statedir.Dir(folderName(identity.KeepWorkspace(workspace.Resolve(root))))
}

func folderName(id identity.ID) string { return filepath.Join("stores", string(id)) }

// OpenExisting opens a workspace's embedded store, if it has one.
func OpenExisting(ctx context.Context, root string) (*Store, error) {
	folder, err := Folder(root)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(folder, sqliteFile)); err != nil {
		return nil, fault.New(fault.NotFound, "the workspace %s has no embedded store", root).
			Next("do this in the folder where the flows were run, as the same user")
	}
	return OpenSQLite(ctx, folder)
}

// OpenSQLite opens the embedded store in a folder, and makes or upgrades it if need be.
func OpenSQLite(ctx context.Context, folder string) (_ *Store, err error) {
	s := &Store{name: filepath.Join(folder, sqliteFile)}
	file := embedded{s.name}
	s.dialect = file
	if err := file.emptied(); err != nil {
		return nil, err
	}
	made := filepath.Join(folder, madeFile)
	_, unmade := os.Stat(made)
	if _, err := os.Stat(s.name); errors.Is(err, fs.ErrNotExist) && unmade == nil {
		_, unmade = os.Remove(made), err
	}
	address := file.address(url.Values{
		"_pragma": {"busy_timeout(60000)", "journal_mode(WAL)", "synchronous(FULL)", "foreign_keys(1)"}, "_txlock": {"immediate"},
	})
	if s.db, err = sql.Open("sqlite", address); err == nil {
		s.writer, err = sql.Open("sqlite", address)
	}
	if err != nil {
		return nil, s.explain(err)
	}
	// SQLite has one writer at a time, and those that it keeps waiting sleep and poll. A pool of one is a fair queue.
	s.writer.SetMaxOpenConns(1)
	s.db.SetMaxOpenConns(8)
	s.db.SetMaxIdleConns(8)
	opening := flock.New(filepath.Join(folder, "store.lock")) // turning a new file to WAL fails at once if another process is at it
	defer opening.Close()
	if err = opening.Lock(); err == nil {
		err = s.migrate(ctx)
	}
	if err != nil {
		_ = s.Close()
		return nil, s.explain(err)
	}
	if unmade != nil {
		_ = os.WriteFile(made, nil, 0o600)
	}
	return s, nil
}

// embedded is SQLite, by the path of its file. A transaction there keeps all other writers out.
type embedded struct{ name string }

func (embedded) forUpdate() string         { return "" }
func (embedded) unlessLocked() string      { return "" }
func (embedded) beforeMigration() []string { return nil }

func (s embedded) address(options url.Values) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(s.name), "/"), RawQuery: options.Encode()}).String()
}

// emptied must come before opening: SQLite takes an empty file for a new store, and deletes the log beside it.
func (s embedded) emptied() error {
	_, unmade := os.Stat(filepath.Join(filepath.Dir(s.name), madeFile))
	if info, err := os.Stat(s.name); err == nil && info.Size() == 0 && unmade == nil {
		return s.damaged("the file is empty")
	}
	return nil
}

func (s embedded) lock(run string) *flock.Flock {
	return flock.New(filepath.Join(filepath.Dir(s.name), run+".lock"))
}

func (s embedded) claimed(_ context.Context, run string) bool {
	lock := s.lock(run)
	defer lock.Close()
	if _, err := os.Stat(lock.Path()); err != nil {
		return false
	}
	free, err := lock.TryRLock()
	return err == nil && !free
}

func (s embedded) claim(_ context.Context, run string) (release func(), err error) {
	lock := s.lock(run)
	if taken, err := lock.TryLock(); !taken {
		return nil, err
	}
	held, _ := lock.Stat()
	if named, err := os.Stat(lock.Path()); err != nil || !os.SameFile(held, named) { // its last holder has just removed it
		return nil, lock.Close()
	}
	return func() {
		_ = os.Remove(lock.Path())
		_ = lock.Close()
	}, nil
}

func (s embedded) explain(err error) error {
	code := 0
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		code = failure.Code() & 0xff
	}
	switch code {
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		return s.damaged(err.Error())
	case sqlite3.SQLITE_BUSY:
		return fault.New(fault.Unavailable, "another process keeps the store %s locked", s.name).Next("try again")
	}
	return fault.New(fault.IO, "the store %s can't be used: %v", s.name, err).Next("check that its disk has room and that it can be written, and try again")
}

func (s embedded) damaged(how string) error {
	return fault.New(fault.IO, "the store %s is damaged: %s", s.name, how).
		Next("move its folder aside, and nbkeel starts a new one; sqlite3's .recover may save the old runs. Notebooks and .anb files are not in it")
}
