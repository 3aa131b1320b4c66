package evidence

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/freshness"
)

// A Remote is another machine, on which a notebook's kernel runs.
type Remote interface {
	Name() string
	// Folders returns the workspace's folder there, from the server's root, and the notebook's from that.
	Folders() (workspace, notebook string)
	// Ask calls a function of serverdisk/look.py. While the machine is out of reach, it tries again for that long.
	Ask(function string, arguments, result any, retryFor time.Duration) error
}

// A remoteDisk asks for each thing once, as each question is a round trip. After a failure it asks no more.
type remoteDisk struct {
	Remote
	retryFor time.Duration
	err      error
	place    *Place
	entries  map[string]entry
	hashes   map[string]string
}

type entry struct {
	Signature         string
	WithLogs          string `json:"with_logs"`
	Changed, Size     int64
	Regular, Database bool
}

func (r *remoteDisk) ask(function string, arguments map[string]any, result any) {
	if r.err == nil {
		r.err = r.Ask(function, arguments, result, r.retryFor)
	}
}

func (r *remoteDisk) locate() Place {
	if r.place == nil {
		var found struct {
			Root, Dir, Home string
			Now             int64
		}
		root, dir := r.Folders()
		r.ask("place", map[string]any{"workspace": root, "notebook": dir}, &found)
		r.place = &Place{filepath.FromSlash(found.Root), filepath.FromSlash(found.Dir), filepath.FromSlash(found.Home), time.Until(time.Unix(0, found.Now))}
	}
	return *r.place
}

func lacking[T any](known map[string]T, paths []string) (lacked []string) {
	for _, p := range paths {
		if _, is := known[filepath.ToSlash(p)]; !is && p != "" {
			lacked = append(lacked, filepath.ToSlash(p))
		}
	}
	slices.Sort(lacked)
	return slices.Compact(lacked)
}

func (r *remoteDisk) fetchEntries(paths ...string) {
	var found []entry
	if paths = lacking(r.entries, paths); len(paths) > 0 {
		r.ask("entries", map[string]any{"paths": paths}, &found)
	}
	for i, e := range found[:min(len(found), len(paths))] {
		r.entries[paths[i]] = e
	}
}

func (r *remoteDisk) entry(path string) entry {
	r.fetchEntries(path)
	return cmp.Or(r.entries[filepath.ToSlash(path)], entry{Signature: freshness.Unreachable, WithLogs: freshness.Unreachable})
}

func (r *remoteDisk) fetchHashes(paths ...string) {
	r.fetchEntries(paths...)
	dir, err := statedir.Dir("hashes")
	record := func(path string) string {
		e := r.entries[path]
		if err != nil || e.Size < cachedFrom || time.Since(time.Unix(0, e.Changed))+r.locate().Ahead < clockGrain {
			return ""
		}
		return filepath.Join(dir, statedir.Key(fmt.Sprintln(r.Name(), path, e.WithLogs, e.Changed)))
	}
	var wanted, records, found []string
	for _, path := range lacking(r.hashes, paths) {
		if known, _ := os.ReadFile(record(path)); isToken(known) {
			r.hashes[path] = string(known)
		} else if r.entries[path].Regular {
			wanted, records = append(wanted, path), append(records, record(path))
		}
	}
	if len(wanted) > 0 {
		r.ask("hashes", map[string]any{"paths": wanted}, &found)
	}
	for i, hash := range found[:min(len(found), len(wanted))] {
		if r.hashes[wanted[i]] = hash; records[i] != "" {
			_ = os.WriteFile(records[i], []byte(hash), 0o600)
		}
	}
}

func (r *remoteDisk) fileToken(path string) string {
	switch e := r.entry(path); {
	case e.Regular:
		r.fetchHashes(path)
	case strings.Contains(e.Signature, " "):
		return special
	default:
		return e.Signature
	}
	token := r.hashes[filepath.ToSlash(path)]
	if token == "" {
		return freshness.Unreachable
	}
	hashed.add(r.Name()+path, r.entry(path).WithLogs, token)
	return token
}

func (r *remoteDisk) listingToken(path string) string {
	var names []string
	if r.ask("names", map[string]any{"path": filepath.ToSlash(path)}, &names); r.err != nil {
		return freshness.Unreachable
	}
	slices.Sort(names)
	return hashNames(slices.DeleteFunc(names, workspace.IsBookkeeping))
}

func (r *remoteDisk) text(path string) (text *string) {
	if e := r.entry(path); e.Regular && e.Size < cachedFrom {
		r.ask("text", map[string]any{"path": filepath.ToSlash(path)}, &text)
	}
	return text
}

func (r *remoteDisk) tree(dir string) Tree {
	t, pattern := newTree(dir)
	var found [][3]string
	r.ask("tree", map[string]any{"path": filepath.ToSlash(t.Dir), "pattern": pattern, "skip": workspace.NeverData, "most": largestTree}, &found)
	for _, f := range found {
		rel, signature := f[0], f[1]
		if slices.ContainsFunc(strings.Split(rel, "/"), workspace.IsBookkeeping) || signature != folder && !workspace.IsData(path.Base(rel), false) {
			continue
		}
		if t.Entries[rel] = signature; signature != folder {
			changed, _ := strconv.ParseInt(f[2], 10, 64)
			t.changed[filepath.Join(t.Dir, rel)] = time.Unix(0, changed)
		}
	}
	if len(found) > largestTree || r.err != nil {
		t.Entries = nil
	}
	return t
}
