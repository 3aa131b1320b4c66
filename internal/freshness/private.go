package freshness

import (
	"maps"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/notebook"
)

// A notebook is shared, and some of the files that it uses are not. In memory a stamp has all their
// names and hashes. Where it is stored, one read and one write stand for the private ones, with those
// encrypted as the token. Another machine can't decrypt it, and is left with that one entry.
const privateFiles = FilePrefix + "(private)"

// privateMark starts each token that follows from a private file, however indirectly. It tells the
// tokens that are safe to keep from those made while the file's hash was stored in the clear.
const privateMark = "_"

// A Vault keeps private files out of stored stamps.
type Vault interface {
	// Private returns those of the names, all files and listings, that must stay on this machine.
	Private(names []string) []string
	// Encrypt gives the same word for the same text. Only Decrypt on this machine learns anything from it.
	Encrypt(text string) string
	Decrypt(word string) (text string, ok bool)
}

// UseVault must be called before any stamp is looked at. Without a vault, what is encrypted stays so.
func (s *Stamps) UseVault(vault Vault) { s.vault = vault }

// markPrivate notes which of a stamp's names are private.
func (s *Stamps) markPrivate(stamp *Stamp, more ...string) {
	names := slices.AppendSeq(slices.AppendSeq(more, maps.Keys(stamp.Reads)), maps.Keys(stamp.Writes))
	names = slices.DeleteFunc(names, func(name string) bool { return !IsPath(name) })
	if slices.Sort(names); s.vault == nil || len(names) == 0 {
		return
	}
	stamp.private = map[string]bool{}
	for _, name := range s.vault.Private(slices.Compact(names)) {
		stamp.private[name] = true
	}
}

// encrypted returns a stamp as it may be stored.
func (s *Stamps) encrypted(stamp *Stamp) *Stamp {
	if len(stamp.private) == 0 {
		return stamp
	}
	stored := *stamp
	stored.Reads = encryptEntries(s.vault, stamp.Reads, stamp.private, parseVersion)
	stored.Writes = encryptEntries(s.vault, stamp.Writes, stamp.private, verbatim)
	return &stored
}

// decode reads a stored stamp, with the private files that this machine can decrypt.
func (s *Stamps) decode(text []byte) *Stamp {
	stamp := decodeStamp(text)
	if s.vault != nil {
		decryptEntries(s.vault, stamp, stamp.Reads, stamp.Reads[privateFiles].Token, parseVersion)
		decryptEntries(s.vault, stamp, stamp.Writes, stamp.Writes[privateFiles], verbatim)
	}
	return stamp
}

func encryptEntries[T any](vault Vault, entries map[string]T, private map[string]bool, parse func(string) T) map[string]T {
	shared, hidden := map[string]T{}, map[string]T{}
	for name, entry := range entries {
		if private[name] {
			hidden[name] = entry
		} else {
			shared[name] = entry
		}
	}
	if len(hidden) > 0 {
		shared[privateFiles] = parse(vault.Encrypt(encodePairs(hidden)))
	}
	return shared
}

func decryptEntries[T any](vault Vault, stamp *Stamp, entries map[string]T, word string, parse func(string) T) {
	if word == "" {
		return
	}
	text, ok := vault.Decrypt(word)
	if !ok {
		return
	}
	if delete(entries, privateFiles); stamp.private == nil {
		stamp.private = map[string]bool{}
	}
	for name, entry := range decodePairs(text, parse) {
		entries[name], stamp.private[name] = entry, true
	}
}

// tokenMark returns what the tokens start with that are made from these reads, as they are stored.
func tokenMark(reads map[string]Version) string {
	for name, read := range reads {
		if name == privateFiles || strings.Contains(read.Token, privateMark) {
			return privateMark
		}
	}
	return ""
}

// lacksMark reports whether a stamp gave a value a token that does not start with the mark.
func (s *Stamp) lacksMark(mark string) bool {
	for name, token := range s.Writes {
		if !IsPath(name) && token != deleted && !strings.Contains(token, mark) {
			return true
		}
	}
	return false
}

// doubtPrivateReads deals with a cell above that wrote private files on another machine: they may be
// any of those that this cell has read here.
func (w *walk) doubtPrivateReads(stamp *Stamp) {
	writer := w.origins[privateFiles].cell
	if writer == nil {
		return
	}
	for name := range stamp.private {
		if o := w.origins[name]; o.cell == nil || o.cell.Index() < writer.Index() {
			o.doubt = writer
			w.origins[name] = o
		}
	}
}

// chainPrivateWrites makes such a cell need the one before it, so that a plan which has one has all.
func (w *walk) chainPrivateWrites(c *notebook.Cell, stamp *Stamp) {
	if earlier := w.origins[privateFiles]; w.nodes != nil && earlier.cell != nil && stamp.Writes[privateFiles] != "" {
		node := &w.nodes[c.Index()]
		node.Needs = append(node.Needs, Need{Name: privateFiles, From: earlier.cell, token: earlier.token})
	}
}
