package evidence

import (
	"cmp"
	"os"
	"time"

	"github.com/nbkeel/nbkeel/internal/freshness"
)

// A Disk is where a kernel's files are. The zero Disk is this machine's. Another machine's answers as things were when it
// was first asked, so it serves for one look, by one goroutine.
type Disk struct{ remote *remoteDisk }

// DiskOf returns a machine's disk, or this one's for nil. While the machine is out of reach, a question waits for that long.
func DiskOf(remote Remote, retryFor time.Duration) Disk {
	if remote == nil {
		return Disk{}
	}
	return Disk{&remoteDisk{Remote: remote, retryFor: retryFor, entries: map[string]entry{}, hashes: map[string]string{}}}
}

// Server names the other machine, or is "".
func (d Disk) Server() string {
	if d.remote == nil {
		return ""
	}
	return d.remote.Name()
}

// Err says why the other machine could not be asked. Its answers are then freshness.Unreachable.
func (d Disk) Err() error {
	if d.remote == nil {
		return nil
	}
	return d.remote.err
}

// A Place is where a notebook's paths start from on another machine.
type Place struct {
	Root, Dir, Home string
	Ahead           time.Duration // of this machine's clock
}

// Place reports false for this machine.
func (d Disk) Place() (Place, bool) {
	if d.remote == nil {
		return Place{}, false
	}
	return d.remote.locate(), true
}

// Expect saves round trips: it fetches the signatures of some paths, and the tokens of others, all at once.
func (d Disk) Expect(signatures, tokens []string) {
	if d.remote != nil {
		d.remote.fetchEntries(append(signatures, tokens...)...)
		d.remote.fetchHashes(tokens...)
	}
}

// Signature is a file's size and time, in the probe's form.
func (d Disk) Signature(path string) string {
	if d.remote == nil {
		return Signature(path)
	}
	return d.remote.entry(path).Signature
}

func (d Disk) databaseSignature(path string) string {
	if d.remote == nil {
		return DatabaseSignature(path)
	}
	return d.remote.entry(path).WithLogs
}

// FileToken hashes a file's content. Of a folder it says only that it is one.
func (d Disk) FileToken(path string) string {
	if d.remote == nil {
		return FileToken(path)
	}
	return d.remote.fileToken(path)
}

// Token hashes a file's content, or the names in a folder.
func (d Disk) Token(path string) string {
	switch {
	case d.remote == nil:
		return Token(path)
	case d.Signature(path) == folder:
		return d.remote.listingToken(path)
	}
	return d.FileToken(path)
}

// ChangedSince reports whether a file was written at or after a time of its machine's clock.
func (d Disk) ChangedSince(path string, since time.Time) bool {
	if d.remote != nil {
		return time.Unix(0, d.remote.entry(path).Changed).After(since.Add(-tick))
	}
	info, err := os.Stat(path)
	return err == nil && ChangedSince(info, since)
}

// DatabaseOf returns the SQLite or DuckDB database that a file is, or belongs to, or "".
func (d Disk) DatabaseOf(path string) (database string) {
	if d.remote == nil {
		database, _ = DatabaseOf(path)
	} else {
		database, _ = databaseOf(path, func(base string) bool { return d.remote.entry(base).Database })
	}
	return database
}

// ReadTree lists a folder. The last part of its path may be a pattern for the entries that count.
func (d Disk) ReadTree(path string) (t Tree) {
	if d.remote == nil {
		t = readTree(path)
	} else {
		t = d.remote.tree(path)
	}
	t.disk = d
	return t
}

// TokenAt returns what a file held when it had that signature, or Overwritten.
func (d Disk) TokenAt(path, signature string) string {
	switch {
	case signature == freshness.Absent, signature == folder:
		return signature
	case d.Signature(path) == signature || d.databaseSignature(path) == signature:
		return d.FileToken(path)
	}
	return cmp.Or(hashed.get(d.Server()+path, signature), Overwritten)
}

// EarlierToken is TokenAt for a file that a cell has changed. With no signature to go by, it is the file's last known token.
func (d Disk) EarlierToken(path, signature string) string {
	switch {
	case signature == Overwritten:
		return cmp.Or(hashed.get(d.Server()+path, ""), Overwritten)
	case signature == d.Signature(path) && signature != d.databaseSignature(path): // its log is new
		return cmp.Or(hashed.get(d.Server()+path, signature), Overwritten)
	}
	return d.TokenAt(path, signature)
}

// isKnown reports whether a file has been hashed in its present state.
func (d Disk) isKnown(path string) bool {
	return hashed.get(d.Server()+path, d.databaseSignature(path)) != ""
}

// HasChanged reports whether a package on the disk is no longer that one.
func (d Disk) HasChanged(p Package) bool {
	return (d.Token(p.File) != p.Token || p.Record != "" && d.Signature(p.Record) == freshness.Absent) && d.Err() == nil
}
