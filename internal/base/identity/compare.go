package identity

import (
	"path/filepath"
	"slices"
	"strings"
)

// compare says how well a file fits a notebook's record.
func (g *registry) compare(r record, f *file) candidate {
	c := candidate{record: r}
	inPlace := g.pathOf(r) == f.path
	switch {
	case !f.exists:
	case f.same(r.stat) && (f.unique() || inPlace || f.hasTimeOf(r.stat) || r.Content.resembles(f.content())):
		c.match = proven
	case r.Before != nil && !inPlace && !isKnown(f) && f.was(*r.Before, r.Content):
		c.match = reclaimed
	case inPlace && r.Content.resembles(f.content()):
		c.match = stayed
	case inPlace && (!f.readable() || r.Content.mayBecome(f.content())):
		c.match = possible
	case f.predates(r.stat):
	case f.hasTimeOf(r.stat) && (f.Modified%1e9 != 0 && !f.readable() || r.Content.resembles(f.content())):
		c.match = carried
	case r.Content.resembles(f.content()):
		c.match = similar
	}
	if c.match != unrelated && c.match != proven {
		c.closeness = r.Content.closeness(f.content())
	}
	return c
}

// was reports whether the file is that of an earlier sighting, whose record has since gone to a file with the content heir.
func (f *file) was(earlier lastSeen, heir sketch) bool {
	return f.same(earlier.stat) && f.unique() ||
		f.hasTimeOf(earlier.stat) && !earlier.Content.resembles(heir) && earlier.Content.resembles(f.content())
}

// isElsewhere reports whether the notebook that a file looks like is another file, of which this may be a copy.
func (g *registry) isElsewhere(c candidate, f *file) bool {
	if c.match == reclaimed {
		return false
	}
	if c.match == proven { // unless this is a second hard link
		return c.Path != f.path && holds(c.record) && !differsInCase(c.Path, f.path)
	}
	ws := g.seekWorkspace(c.Workspace)
	root := RootOf(filepath.Dir(f.path))
	dirs := []string{filepath.Dir(f.path), filepath.Dir(c.Path), root, ws.Path}
	if path := g.pathOf(c.record); path != f.path {
		there := g.compare(c.record, g.file(path))
		switch {
		case there.match == proven, there.match == stayed && !g.swapped(c, f), path != "" && outOfReach(path, c.Device) && ws.Path != root:
			return true
		case c.match == similar && !holds(ws) && !g.hasBeenAt(c.record, f.path): // its whole workspace has gone, and this is in a copy or a clone of that
			return true
		}
		dirs = append(dirs, filepath.Dir(ws.Path))
	} else if c.match == stayed && g.swapped(c, f) {
		return true
	} else if c.match == possible {
		dirs = append(dirs, filepath.Dir(root))
	}
	for _, path := range g.notebooksUnder(dirs...) {
		if other := g.file(path); other != f && !isKnown(other) && g.fitsBetter(c, f, other, ws.Path) {
			if c.match == possible || other.same(c.stat) {
				g.accept(g.compare(c.record, other), other)
			}
			return true
		}
	}
	return false
}

func (g *registry) hasBeenAt(r record, path string) bool {
	return slices.ContainsFunc(r.Left, func(left departure) bool { return g.pathOf(record{place: left.place}) == path })
}

// fitsBetter reports whether another file has more claim to a record than f.
func (g *registry) fitsBetter(c candidate, f, other *file, root string) bool {
	_, near := inside(root, other.path)
	switch {
	case other.same(c.stat):
		return g.compare(c.record, other).match == proven
	case c.match == stayed, !near && !other.hasTimeOf(c.stat), slices.ContainsFunc(g.all(notebooks), func(r record) bool {
		return g.pathOf(r) == other.path && g.compare(r, other).match >= stayed
	}):
		return false
	}
	if rival := g.compare(c.record, other); rival.match != c.match {
		return rival.match > max(c.match, possible)
	}
	if _, alsoNear := inside(root, f.path); near != alsoNear {
		return near
	}
	return other.arrived() < f.arrived() // a copy is younger than what it was made from
}

// swapped reports whether two notebooks that resemble each other have each other's names, and f has one of those.
func (g *registry) swapped(c candidate, f *file) bool {
	mine := g.pathOf(c.record)
	return slices.ContainsFunc(g.all(notebooks), func(r record) bool {
		theirs := g.pathOf(r)
		if r.ID == c.ID || theirs == "" || f.path != mine && f.path != theirs || !r.Content.resembles(c.Content) {
			return false
		}
		here, there := g.file(mine), g.file(theirs)
		return !isKnown(here) && !isKnown(there) &&
			r.Content.closeness(here.content()) > c.Content.closeness(here.content()) &&
			c.Content.closeness(there.content()) > r.Content.closeness(there.content())
	})
}

// differsInCase reports whether two paths of one file are one entry of a folder, on a disk that ignores case.
func differsInCase(a, b string) bool { return strings.EqualFold(a, b) }
