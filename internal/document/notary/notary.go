// Package notary reads and adds to Jupyter's database of trusted notebooks, as nbformat's class of that
// name does. Jupyter shows the HTML and scripts in a notebook's outputs only if it finds its signature there.
package notary

import (
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	_ "modernc.org/sqlite" // the driver

	"github.com/nbkeel/nbkeel/jupyter"
)

const algorithm = "sha256"

// A Notary is one user's database, with the key that its signatures are made with.
type Notary struct {
	secret []byte
	db     *sql.DB
}

// Open returns nil if Jupyter has never signed a notebook for this user. It makes no file.
func Open(getenv func(string) string) *Notary {
	dir := filepath.Dir(jupyter.RuntimeDir(func(name string) string { // it lies in the data folder, unless it is named
		if name == "JUPYTER_RUNTIME_DIR" {
			return ""
		}
		return getenv(name)
	}))
	file := filepath.Join(dir, "nbsignatures.db")
	if _, err := os.Stat(file); err != nil || !filepath.IsAbs(dir) {
		return nil
	}
	secret, err := os.ReadFile(filepath.Join(dir, "notebook_secret"))
	if err != nil {
		return nil
	}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(file), "/"), RawQuery: "mode=rw&_pragma=busy_timeout(5000)"}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil
	}
	return &Notary{secret, db}
}

// Close lets go of the database.
func (n *Notary) Close() { _ = n.db.Close() }

// Trusts reports whether the database has a signature. One that can't be read trusts nothing.
func (n *Notary) Trusts(signature string) bool {
	var id int64
	return n.db.QueryRow(`SELECT id FROM nbsignatures WHERE algorithm = ? AND signature = ?`, algorithm, signature).Scan(&id) == nil
}

// Add stores a signature that is not there yet, in place of another unless that is "".
func (n *Notary) Add(signature, replaced string) error {
	tx, err := n.db.Begin()
	if err != nil {
		return err
	}
	seen := time.Now().UTC().Format("2006-01-02T15:04:05.000000-07:00")
	_, err = tx.Exec(`INSERT INTO nbsignatures (algorithm, signature, last_seen) VALUES (?, ?, ?)`, algorithm, signature, seen)
	if err == nil && replaced != "" {
		_, err = tx.Exec(`DELETE FROM nbsignatures WHERE algorithm = ? AND signature = ?`, algorithm, replaced)
	}
	if err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}
