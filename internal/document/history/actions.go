package history

import (
	"bytes"
	"maps"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/fault"
)

// Entries returns the actions, the oldest first, each with its saves joined.
func (l *Log) Entries() []*Entry {
	entries, _ := l.Read()
	return entries
}

// Read is Entries, and also says what it had to leave out, if anything.
func (l *Log) Read() (entries []*Entry, damage *fault.Error) { return l.actionsIn(l.log()) }

// latest is how much of a log's end nearly every undo can be chosen from.
const latest = 16 << 10

// ReadFor is Read for a caller that picks some of the newest actions, by what came after each. If those and
// what they took back are all at the log's end it returns only that, so an undo is as quick in a long history.
func (l *Log) ReadFor(pick func([]*Entry) ([]*Entry, error)) (entries []*Entry, damage *fault.Error) {
	log := l.log()
	cut := bytes.LastIndexByte(log[:max(len(log)-latest, 0)], '\n')
	if cut <= 0 {
		return l.actionsIn(log)
	}
	isEarlier := func(id string) bool { return bytes.Contains(log[:cut], []byte(id)) }
	entries, damage = l.actionsIn(log[cut:])
	if picked, err := pick(entries); err == nil && !slices.ContainsFunc(picked, func(e *Entry) bool {
		return isEarlier(e.ID) || slices.ContainsFunc(e.Reverts, isEarlier)
	}) {
		return entries, damage
	}
	return l.actionsIn(log)
}

func (l *Log) actionsIn(log []byte) (entries []*Entry, damage *fault.Error) {
	byID := map[string]*Entry{}
	lines, damaged := savesIn(log)
	if damaged > 0 {
		damage = fault.New(fault.IO, "the undo history is damaged, and lacks what was on %d of its lines", damaged).
			Next("the rest can be used; to start a new history, move %s aside", l.path("log.jsonl"))
	}
	for _, line := range lines {
		if e := byID[line.ID]; e != nil {
			e.join(line)
			continue
		}
		for _, id := range line.Reverts {
			if reverted := byID[id]; reverted != nil {
				line.reverted = append(line.reverted, reverted)
			}
		}
		byID[line.ID], entries = &line, append(entries, &line)
		line.setUndone(false, func(e *Entry, undone bool) { e.Undone = undone })
	}
	return entries, damage
}

// setUndone goes on to what the entry took back: taking back an undo brings back what that took.
func (e *Entry) setUndone(undone bool, set func(*Entry, bool)) {
	set(e, undone)
	order := slices.All(e.reverted)
	if undone {
		order = slices.Backward(e.reverted)
	}
	for _, reverted := range order {
		reverted.setUndone(!undone, set)
	}
}

// Standing returns the entries to revert, the newest first, so that none of these actions is left.
// Those that are already undone are left out, unless it was one of the others that undid them.
func Standing(all []*Entry, actions []string) (picked []*Entry) {
	undone := map[*Entry]bool{}
	for _, e := range all {
		undone[e] = e.Undone
	}
	for _, e := range slices.Backward(all) {
		if !undone[e] && e.Op != "mark" && slices.Contains(actions, e.ID) {
			picked = append(picked, e)
			e.setUndone(true, func(e *Entry, is bool) { undone[e] = is })
		}
	}
	return picked
}

func (e *Entry) join(later Entry) {
	at := map[string]int{}
	for i, c := range e.Changes {
		at[c.Cell] = i
	}
	for _, c := range later.Changes {
		if i, seen := at[c.Cell]; seen {
			e.Changes[i].After, e.Changes[i].Left, e.Changes[i].Moved = c.After, c.Left, e.Changes[i].Moved || c.Moved
		} else {
			e.Changes = append(e.Changes, c)
		}
	}
	if later.Metadata != nil {
		maps.Copy(later.Metadata, e.Metadata)
		e.Metadata = later.Metadata
	}
}

// Join returns what some saves come to together.
func Join(saves []Entry) (all Entry) {
	for _, e := range saves {
		all.join(e)
	}
	return all
}
