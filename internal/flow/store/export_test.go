package store

import "database/sql"

// The tests are outside the package, as the one that starts Postgres for them imports it.

const PruneBatch = pruneBatch

func (s *Store) DB() *sql.DB { return s.writer }
