package store

import (
	"context"
	"database/sql"
	"net/url"
	"os"
	"path/filepath"

	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

// Diagnose says why the store in Postgres, or with no address a workspace's embedded one, can't be used.
// It makes and upgrades nothing. The name is "" if there is no store yet.
func Diagnose(ctx context.Context, root, postgres string) (name string, err error) {
	var s *Store
	if postgres != "" {
		s, err = connectPostgres(postgres, 1)
	} else {
		s, err = readOnly(filepath.Join(statedir.Root(), folderName(identity.Workspace(workspace.Resolve(root))), sqliteFile))
	}
	if s == nil {
		return "", err
	}
	defer s.Close()
	if err := s.db.PingContext(ctx); err != nil {
		return "", s.explain(err)
	}
	if file, ok := s.dialect.(embedded); ok {
		var verdict string
		if err := s.db.QueryRowContext(ctx, `PRAGMA quick_check(1)`).Scan(&verdict); err != nil {
			return "", s.explain(err)
		} else if verdict != "ok" {
			return "", file.damaged(lastLine(verdict))
		}
	}
	var version int
	_ = s.db.QueryRowContext(ctx, `SELECT version FROM store_version`).Scan(&version) // a new one has no such table
	return s.name, s.knows(version)
}

// readOnly returns nil if there is no such file.
func readOnly(path string) (*Store, error) {
	file := embedded{path}
	if _, err := os.Stat(path); err != nil {
		return nil, nil
	}
	if err := file.emptied(); err != nil {
		return nil, err
	}
	db, err := sql.Open("sqlite", file.address(url.Values{"mode": {"ro"}, "_pragma": {"busy_timeout(5000)"}}))
	if err != nil {
		return nil, file.explain(err)
	}
	return &Store{db: db, writer: db, name: path, dialect: file}, nil
}
