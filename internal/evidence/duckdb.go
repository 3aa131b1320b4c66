package evidence

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/atomicfile"
	"github.com/nbkeel/nbkeel/internal/home"
)

// DuckDB merges its log into the file when the last connection closes. That changes the bytes and not the data.
// Only DuckDB could work out the new bytes, so this machine remembers which token they stand for.
const mergesFolder = "duckdb"

// A PendingMerge is a DuckDB database with changes in its log.
type PendingMerge struct{ Signature, token string }

// PendingMerges returns those among the paths, by path.
func PendingMerges(paths []string) map[string]PendingMerge {
	pending := map[string]PendingMerge{}
	for _, path := range paths {
		if info, err := os.Stat(path + duckdbLog); err == nil && info.Size() > 0 && isDatabase(path) {
			pending[path] = PendingMerge{DatabaseSignature(path), FileToken(path)}
		}
	}
	return pending
}

// Done lets the file keep its token. The caller knows that nothing has been committed since the signature was taken.
func (m PendingMerge) Done(path string) {
	dir, err := home.Dir(mergesFolder)
	if _, logErr := os.Stat(path + duckdbLog); err != nil || !os.IsNotExist(logErr) {
		return
	}
	if merged := hashFile(path); isToken([]byte(merged)) && isToken([]byte(m.token)) {
		home.Prune(dir, treeLife)
		_ = atomicfile.Write(filepath.Join(dir, merged), strings.NewReader(m.token)) // without it, cells are only doubted
	}
}

// tokenBeforeMerge returns the token that a file's hash stands for, which is mostly that hash.
func tokenBeforeMerge(path, hash string) string {
	if !isDatabase(path) {
		return hash
	}
	record := filepath.Join(home.Root(), mergesFolder, hash)
	token, _ := os.ReadFile(record)
	if !isToken(token) {
		return hash
	}
	_ = os.Chtimes(record, time.Time{}, time.Now()) // one that is in use is not pruned
	return string(token)
}
