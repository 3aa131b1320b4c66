package freshness

import (
	"maps"
	"slices"
	"strconv"

	"github.com/nbkeel/nbkeel/internal/freshness/probe"
	"github.com/nbkeel/nbkeel/notebook"
)

// A Ledger knows where the values in one kernel came from. The zero value is an empty kernel's.
type Ledger struct {
	held         map[string]holding
	fingerprints map[string]string      // by token
	ran          map[string]codeID      // what each cell last ran, by ID
	settings     []applied              // in order
	lastSet      map[string][]string    // the tokens of the settings of each cell's last run
	options      map[[2]string][]option // what a cell has set, by its ID and the state's name
	created      map[string]string      // the cell that first made each file
	executions   int
}

// A holding is one name in the kernel.
type holding struct {
	Version
	changer string // the last cell that surely wrote it, where Version's only may have
	outline probe.Variable
	shares  []string
	planned bool // on paper: a cell that is yet to run writes it
}

// Held returns where a name in the kernel came from, and a few facts about its value.
func (l *Ledger) Held(name string) (cellID string, outline probe.Variable) {
	return l.held[name].changer, l.held[name].outline
}

// Variables lists the variables in the kernel.
func (l *Ledger) Variables() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l.held)), func(name string) bool { return !IsVariable(name) })
}

// An Execution is what is known of one run of some code.
type Execution struct {
	Cell     *notebook.Cell // nil for scratch code
	Source   string
	Facts    *probe.Facts // nil where nbkeel can't see into the kernel
	Files    []FileUse
	Outputs  []notebook.Output
	Complete bool // it was not cut short, and its output is whole
	Lost     bool // the probe's report did not come, so it may have changed anything
}

// A Change is a variable that an execution left different.
type Change struct {
	Name     string
	Old, New probe.Variable // one has no Name if the variable is new or was deleted
	How      probe.How
	// Before and After are its fingerprints, or "" where it could not be seen into.
	Before, After string
}

// A Record is what follows from an execution.
type Record struct {
	Stamp     Stamp
	Changes   []Change
	Revisions []Revision // of the stamps of cells below
	Replan    bool       // cells below may now need no run, or need more
}

// A recording is one use of Ledger.Record.
type recording struct {
	*Ledger
	Subject
	Execution
	Record
	id  string
	old *Stamp
}

func (l *Ledger) begin() {
	if l.held == nil {
		*l = Ledger{
			held: map[string]holding{}, fingerprints: map[string]string{}, ran: map[string]codeID{}, lastSet: map[string][]string{},
			options: map[[2]string][]option{}, created: map[string]string{},
		}
	}
}

// Record notes an execution, and sets the stamps that it changes in the subject.
func (l *Ledger) Record(s Subject, e Execution) Record {
	l.begin()
	l.executions++
	r := &recording{Ledger: l, Subject: s, Execution: e, old: &Stamp{}}
	if e.Cell != nil {
		r.id, r.old = e.Cell.ID(), s.Stamps.Of(e.Cell)
	}
	if e.Facts == nil {
		r.Facts = &probe.Facts{Reads: []string{Everything}, Writes: []probe.Write{{Variable: probe.Variable{Name: Everything}, How: probe.Maybe}}}
	}
	r.Stamp = Stamp{
		Source: HashSource(e.Source), Outputs: HashOutputs(e.Outputs), Seen: e.Complete && r.Facts.Blind == "", Effects: r.Facts.Effects,
		Reads: map[string]Version{}, Writes: map[string]string{}, Keys: map[string]string{}, Shares: map[string]string{},
		Links: map[string]string{}, Packages: map[string]string{},
	}
	for _, p := range r.Facts.Packages {
		r.Stamp.Packages[p.Name] = p.Version
	}
	if e.Lost {
		for name, h := range l.held {
			h.Token = sure(h.Token) + doubtMark + r.salt()
			l.held[name] = h
		}
		l.setSettings(append(slices.Clip(l.settings), applied{token: r.salt()}))
	}
	r.noteCode()
	r.readAll()
	r.writeAll(r.readSettings())
	if e.Cell != nil {
		l.ran[r.id] = codeID{HashSource(e.Source), r.Stamp.Syntax}
		s.Stamps.Set(e.Cell, r.Stamp)
	}
	return r.Record
}

func (r *recording) readAll() {
	names := slices.Clone(r.Facts.Reads)
	if r.Facts.ToText || len(r.Outputs) > 0 {
		names = append(names, r.Facts.DisplayReads...)
	}
	for _, w := range r.Facts.Writes {
		if w.How != probe.Bound && w.How != probe.Unsure { // what changed through an alias is an input too
			names = append(names, w.Name)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		r.read(name, r.held[name].Version)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Facts.Keys)) {
		r.readKeys(name, r.Facts.Keys[name])
	}
	r.noteShown()
	r.keepOptions()
	r.readFiles()
	for _, w := range r.Facts.Writes {
		if w.How == probe.Unsure {
			r.readUnsure(w)
		}
	}
}

// written returns the execution's write of a name, or nil.
func (r *recording) written(name string) *probe.Write {
	if i := slices.IndexFunc(r.Facts.Writes, func(w probe.Write) bool { return w.Name == name }); i >= 0 {
		return &r.Facts.Writes[i]
	}
	return nil
}

func (r *recording) read(name string, v Version) {
	delete(r.Stamp.Reads, name)
	at, free := slices.BinarySearch(r.Stamp.Free, name)
	switch {
	case v.Token != "" && free:
		r.Stamp.Free = slices.Delete(r.Stamp.Free, at, at+1)
		fallthrough
	case v.Token != "":
		r.Stamp.Reads[name] = v
	case !free:
		r.Stamp.Free = slices.Insert(r.Stamp.Free, at, name)
	}
}

// expected returns the version of a name that the stamps above the cell lead to.
func (r *recording) expected(name string) Version {
	if r.Cell == nil {
		return Version{}
	}
	for _, c := range slices.Backward(r.Notebook.Cells()[:r.Cell.Index()]) {
		if token := r.Stamps.Of(c).Writes[name]; token == deleted && Runs(c) {
			break
		} else if token != "" && Runs(c) {
			return Version{Cell: c.ID(), Token: token}
		}
	}
	return Version{}
}

// readUnsure deals with a name that has its old value, and may or may not have been bound again.
func (r *recording) readUnsure(w probe.Write) {
	name := w.Name
	held, above := r.held[name].Version, r.expected(name)
	switch _, read := r.Stamp.Reads[name]; {
	case read || r.Cell == nil:
	case held.Token == above.Token:
		r.read(name, held)
	case r.isSameCode() && r.sameAsBefore(w) && r.readsAreOld():
		if before, had := r.old.Reads[name]; had {
			r.read(name, before)
		}
	default:
		r.read(name, Version{Cell: r.id, Token: sure(above.Token) + doubtMark + "0"})
	}
}

func (r *recording) isSameCode() bool { return r.old.code().String() == r.Stamp.code().String() }

func (r *recording) readsAreOld() bool {
	for name, read := range r.Stamp.Reads {
		if r.old.Reads[name].Token != read.Token && (read.Cell != r.id || !isState(name)) {
			return false
		}
	}
	return true
}

// lineage hashes all that a cell's results follow from.
func lineage(source string, reads map[string]Version) string {
	h := newHasher().add(source)
	for _, name := range slices.Sorted(maps.Keys(reads)) {
		h.add(name, reads[name].Token)
	}
	return h.sum()
}

func (r *recording) salt() string {
	if r.Cell == nil || !r.Stamp.Seen { // such a value can't be made again
		return strconv.Itoa(r.executions)
	}
	return r.id
}
