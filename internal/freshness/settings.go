package freshness

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/freshness/probe"
	"github.com/nbkeel/nbkeel/notebook"
)

// Settings is the name for all the hidden state that statements have set in libraries. Any code may read it.
// Its token is a hash of those statements in order, so editing their neighbours changes nothing.
const Settings = "@settings"

// An applied is a setting statement that has run in a kernel.
type applied struct {
	probe.Setting
	cell     string
	identity string // the same for the same statement on the same values; "" if a second run adds to the first
	token    string
}

// replaces reports whether a statement leaves nothing of an earlier one.
func (a applied) replaces(earlier applied) bool {
	return a.cell == earlier.cell && (a.identity != "" && a.identity == earlier.identity || a.Target != "" && a.Target == earlier.Target)
}

// fold returns the version of the settings after some more statements.
func fold(v Version, statements []applied) Version {
	for _, a := range statements {
		marks := ""
		for _, mark := range []string{inheritedMark, privateMark} {
			if strings.Contains(v.Token+a.token, mark) {
				marks += mark
			}
		}
		v = Version{Cell: a.cell, Token: marks + newHasher().add(v.Token, a.token).sum()}
	}
	return v
}

func (l *Ledger) setSettings(statements []applied) {
	if l.settings = statements; len(statements) == 0 {
		delete(l.held, Settings)
		return
	}
	now := fold(Version{}, statements)
	l.held[Settings] = holding{Version: now, changer: now.Cell}
}

// readSettings returns the execution's setting statements, and takes those that they replace out of the kernel's.
// So a cell that sets the same again does not build on its own result.
func (r *recording) readSettings() (statements []applied) {
	if len(r.Facts.Settings) == 0 {
		return nil
	}
	for _, s := range r.Facts.Settings {
		statements = append(statements, applied{Setting: s, cell: r.id, identity: r.identify(s)})
	}
	r.setSettings(slices.DeleteFunc(slices.Clone(r.settings), func(earlier applied) bool {
		return slices.ContainsFunc(statements, func(a applied) bool { return a.replaces(earlier) })
	}))
	if slices.Contains(r.Facts.Reads, Settings) || r.Cell == nil {
		r.read(Settings, r.held[Settings].Version)
	} else { // it does nothing else, so it is right whatever the kernel had
		r.read(Settings, r.expected(Settings))
	}
	return statements
}

func (r *recording) identify(s probe.Setting) string {
	h := newHasher().add(cmp.Or(hashSyntax(s.Text, nil), s.Text))
	for _, name := range s.Reads {
		value := r.held[name].Token
		if w := r.written(name); w != nil && w.How != probe.Maybe {
			value = w.Fingerprint
		}
		if h.add(name, value); value == "" {
			return ""
		}
	}
	if s.Grows {
		return ""
	}
	return h.sum()
}

// writeSettings is called once the variables have their tokens.
func (r *recording) writeSettings(statements []applied, mark string) {
	if delete(r.lastSet, r.id); len(statements) == 0 {
		return
	}
	files := maps.Clone(r.Stamps.encrypted(&r.Stamp).Reads)
	maps.DeleteFunc(files, func(name string, _ Version) bool { return !IsPath(name) })
	for i, a := range statements {
		inputs := maps.Clone(files)
		for _, name := range a.Reads {
			inputs[name] = r.held[name].Version
		}
		statements[i].token = mark + lineage(cmp.Or(hashSyntax(a.Text, nil), a.Text), inputs)
		r.lastSet[r.id] = append(r.lastSet[r.id], statements[i].token)
	}
	r.setSettings(append(slices.Clip(r.settings), statements...))
	r.Stamp.Writes[Settings] = fold(r.Stamp.Reads[Settings], statements).Token
	r.Replan = true
}

// provideSettings plans for a cell to find the settings of the cells above it, and no others.
func (p *planner) provideSettings(c *notebook.Cell, need Need, overwritten bool) (from *notebook.Cell, spoilt bool) {
	var before []applied
	for _, a := range p.ledger.settings {
		setter := p.Notebook.Cell(a.cell)
		if setter == nil || !Runs(setter) || setter.Index() > c.Index() || !p.setsAgain(setter, a) {
			return nil, true
		}
		if setter != c {
			before = append(before, a)
		}
	}
	if need.From != nil && (overwritten || !p.sound(need.From) || fold(Version{}, before).Token != need.token && !p.settled[need.From]) {
		return need.From, false
	}
	return nil, false
}

// setsAgain reports whether a statement in the kernel is still its cell's, and would be replaced if that is to run.
func (p *planner) setsAgain(setter *notebook.Cell, a applied) bool {
	_, planned := p.why[setter]
	unedited := p.ledger.ran[a.cell].is(setter.Source()) && slices.Contains(p.ledger.lastSet[a.cell], a.token)
	head := a.Text[:max(strings.IndexAny(a.Text, "=("), 0)]
	switch code := comment().ReplaceAllString(setter.Source(), ""); {
	case !planned:
		return unedited || !p.sound(setter) // in which case it is about to be planned
	case a.Target != "":
		return unedited || head != "" && strings.Contains(code, head)
	case a.identity == "" || len(a.Reads) > 0 && !p.sound(setter):
		return false
	default:
		return unedited || strings.Contains(code, a.Text)
	}
}
