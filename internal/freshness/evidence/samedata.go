package evidence

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
)

// A database's bytes may change while its data does not: when the same tables are written again, and when
// DuckDB merges its log into the file as the last connection closes. Only the kernel can tell, so this
// machine remembers which token a file's hash, or a digest of its data, stands for.
const databasesFolder = "databases"

// NoteData gives a database the token that it had when it last held the same data. The digest is the probe's,
// from when the file had that signature.
func NoteData(path, signature, digest string) {
	info, err := os.Stat(path)
	if err != nil || DatabaseSignature(path) != signature || !filepath.IsLocal(digest) {
		return
	}
	hash := cachedHash(path, signature, info)
	if DatabaseSignature(path) != signature {
		return
	}
	if token := rememberedToken(digest); token != "" {
		rememberToken(hash, token)
	} else {
		rememberToken(digest, tokenOfData(path, hash))
	}
}

// rewritten holds the hashes of the databases that go by an earlier token.
var rewritten pastTokens

// Rewritten reports whether a database that still has its token got other bytes since it had that signature.
func (d Disk) Rewritten(path, signature string) bool {
	return d.remote == nil && rewritten.get(path, signature) != rewritten.get(path, DatabaseSignature(path))
}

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
	if _, err := os.Stat(path + duckdbLog); os.IsNotExist(err) {
		rememberToken(hashFile(path), m.token)
	}
}

// tokenOfData returns the token that a file's hash stands for, which is mostly that hash.
func tokenOfData(path, hash string) string {
	if isDatabase(path) {
		if token := rememberedToken(hash); token != "" {
			return token
		}
	}
	return hash
}

func rememberToken(key, token string) {
	dir, err := statedir.Dir(databasesFolder)
	if err != nil || key == unreadable || !isToken([]byte(token)) {
		return
	}
	statedir.Prune(dir, treeLife)
	_ = atomicfile.Write(filepath.Join(dir, key), strings.NewReader(token)) // without it, cells are only doubted
}

func rememberedToken(key string) string {
	record := filepath.Join(statedir.Root(), databasesFolder, key)
	token, _ := os.ReadFile(record)
	if !isToken(token) {
		return ""
	}
	_ = os.Chtimes(record, time.Time{}, time.Now()) // one that is in use is not pruned
	return string(token)
}
