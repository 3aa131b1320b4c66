package freshness

import (
	"regexp"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/freshness/probe"
	"github.com/nbkeel/nbkeel/internal/freshness/pysource"
	"github.com/nbkeel/nbkeel/notebook"
)

// Options are unlike variables in two ways. Setting one to the value that it has can't be seen, and
// running an earlier cell again does not take back what a later one has set.

// An option is one that a cell was seen to set, with the cell's code then.
type option struct {
	key  string
	code codeID
}

func (r *recording) noteOptions(w probe.Write) {
	at := [2]string{r.id, w.Name}
	settings := slices.DeleteFunc(slices.Clone(r.options[at]), func(s option) bool { return slices.Contains(w.Keys, s.key) })
	for _, key := range w.Keys {
		settings = append(settings, option{key, r.Stamp.code()})
	}
	r.options[at] = settings
}

// keepOptions deals with a cell that sets options and runs again, which does not build on its own
// earlier setting.
func (r *recording) keepOptions() {
	for name, token := range r.old.Writes {
		settings := r.options[[2]string{r.id, name}]
		if len(settings) == 0 || !stillSets(r.Source, settings) {
			continue
		}
		unchanged := r.written(name) == nil
		switch repeat := r.isSameCode() && r.readsAreOld(); {
		case unchanged && (repeat || !branch().MatchString(r.Source)):
			r.read(name, r.old.Reads[name])
			r.Stamp.Writes[name] = token
		case !unchanged && !repeat && r.held[name].Cell == r.id && name != folderState:
			r.read(name, r.old.Reads[name])
		}
	}
}

var (
	comment = lazyregexp.Regexp(`(?m)(^|\s)#.*`)
	branch  = lazyregexp.Regexp(`(?m)^\s*(if|while|match) `)
)

// stillSets reports whether a cell's text, by the look of it, sets all that the cell has set before.
func stillSets(source string, settings []option) bool {
	const ofAStyle = 8
	code := comment().ReplaceAllString(source, "")
	unnamed := slices.DeleteFunc(slices.Clone(settings), func(s option) bool {
		return s.code.source == HashSource(source) || hasWord(code, pysource.LastPart(s.key)) || s.code.is(source)
	})
	return len(unnamed) == 0 || len(unnamed) > ofAStyle && (strings.Contains(code, "style") || strings.Contains(code, ".set"))
}

func hasWord(text, word string) bool {
	found, _ := regexp.MatchString(`\b`+regexp.QuoteMeta(word)+`\b`, text)
	return found
}

// isAheadOf reports whether the kernel has options of that name which a clean run would not have set
// by the end of c, or which c can't set anew.
func (l *Ledger) isAheadOf(s Subject, c *notebook.Cell, name string) bool {
	for at, settings := range l.options {
		if at[1] != name {
			continue
		}
		setter := s.Notebook.Cell(at[0])
		if setter == nil || setter.Index() > c.Index() || !Runs(setter) || !stillSets(setter.Source(), settings) {
			return true
		}
		if setter == c && (name == folderState || s.Stamps.Of(c).Reads[name].Cell == c.ID()) { // it builds on what it finds
			return true
		}
	}
	return false
}
