package room

import (
	"bytes"
	"crypto/rand"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/diff/align"
	"github.com/nbkeel/nbkeel/internal/jupyterlab/yjs"
	"github.com/nbkeel/nbkeel/notebook"
)

// A writer turns a Change into the fewest changes to the shared document. It needs the room's lock.
type writer struct {
	*room
	Change
	cursor *position // after the last text that it wrote
}

func (w *writer) write(before []byte) {
	shared, cells := w.cellMaps(), w.Notebook.Cells()
	from := align.Origins(w.Was, w.Notebook, func(i int) string {
		id, _ := shared[i].Get("id").(string)
		return id
	})
	stays := align.Staying(from, len(shared), func(i int) bool {
		return from[i] >= 0 && shared[from[i]] != nil && shared[from[i]].Get("cell_type") == string(cells[i].Type()) ||
			from[i] >= 0 && !cells[i].Touched() && cells[i] == w.Was[from[i]]
	}, func(i int) bool { return cells[i].Touched() })

	// JupyterLab knows no move and no change of type, so such a cell is made anew.
	made, kept := map[int]yjs.Map{}, map[int]bool{}
	for i, c := range cells {
		switch {
		case stays[i]:
			kept[from[i]] = true
		case from[i] >= 0:
			made[i] = newCell(c, shared[from[i]])
		default:
			made[i] = newCell(c, nil)
		}
	}
	for i := range slices.Backward(shared) {
		if !kept[i] {
			w.cells().Delete(i, 1)
		}
	}
	for i, c := range cells {
		if !stays[i] {
			w.cells().Insert(i, made[i])
		} else if was := w.Was[from[i]]; c != was || c.Touched() {
			w.updateCell(shared[from[i]], rawjson.Raw(was.Original()), rawjson.Raw(c.JSON()))
		}
	}
	for i, cell := range w.cellMaps() {
		running, ran := w.Running[cells[i]]
		if ran && cell != nil {
			w.showRunning(cell, running)
		}
		// JupyterLab lets scripts run in outputs that were made before its eyes, and in no others.
		if metadata := yjs.As(cell.Get("metadata"), yjs.MapKind); metadata != nil && (ran || w.bringsOutputs(cells[i], from[i])) {
			setPlain(metadata, "trusted", ran)
		}
		if !stays[i] {
			w.cursor = &position{Text: new(yjs.As(cell.Get("source"), yjs.TextKind).ID())}
		}
	}
	w.updateMeta(before)
}

func (w *writer) bringsOutputs(c *notebook.Cell, from int) bool {
	return from >= 0 && (c != w.Was[from] || c.Touched()) && c.HasOutputs() && !bytes.Equal(c.Field("outputs"), field(w.Was[from].Original(), "outputs"))
}

// newCell makes a cell, with what only the room knows of the one that it replaces, which may be nil.
func newCell(c *notebook.Cell, old *yjs.Type) yjs.Map {
	value := rawjson.Raw(c.JSON())
	cell := yjs.Map{"id": old.Get("id"), "cell_type": string(notebook.Raw)}
	if cell["id"] == nil {
		cell["id"] = strings.ToLower(rand.Text())
	}
	for name, member := range value.Members() {
		if name != "outputs" {
			cell[name] = fromJSON(member)
		}
	}
	metadata := objectOf(value.Get("metadata"))
	delete(metadata, "trusted") // a file can't vouch for itself
	if cell["source"], cell["metadata"] = yjs.Text(c.Source()), yjs.Map(metadata); c.Type() == notebook.Code {
		cell["outputs"], cell["execution_state"] = yjs.Array(sharedOutputs(plainOutputs(value.Get("outputs")))), "idle"
		metadata["trusted"] = !c.HasOutputs() || yjs.As(old.Get("metadata"), yjs.MapKind).Get("trusted") == true
	}
	return cell
}

func objectOf(v *rawjson.Value) map[string]any {
	if object, ok := fromJSON(v).(map[string]any); ok {
		return object
	}
	return map[string]any{}
}

func (w *writer) updateCell(cell *yjs.Type, was, now *rawjson.Value) {
	names := was.Map()
	maps.Copy(names, now.Map())
	for _, name := range slices.Sorted(maps.Keys(names)) {
		switch before, after := was.Get(name), now.Get(name); {
		case bytes.Equal(before.Bytes(), after.Bytes()), after == nil && name == "id":
		case name == "source":
			w.updateSource(cell, after.Text())
		case name == "metadata":
			updateMap(cell, name, before, after)
		case after == nil:
			cell.Unset(name)
		case name == "outputs":
			updateOutputs(cell, plainOutputs(before), plainOutputs(after))
		default:
			cell.Set(name, fromJSON(after))
		}
	}
}

func (w *writer) updateSource(cell *yjs.Type, source string) {
	text := yjs.As(cell.Get("source"), yjs.TextKind)
	if text == nil {
		cell.Set("source", yjs.Text(source))
		return
	}
	for _, s := range align.Splices(text.String(), source) {
		text.Delete(s.At, s.Remove)
		text.InsertText(s.At, s.Insert)
		w.cursor = &position{Text: new(text.ID()), Item: text.IDAt(s.End())}
	}
}

// updateMap changes only the entries of some metadata that differ.
func updateMap(owner *yjs.Type, name string, was, now *rawjson.Value) {
	before, after, shared := objectOf(was), objectOf(now), yjs.As(owner.Get(name), yjs.MapKind)
	delete(after, "trusted")
	if shared == nil {
		owner.Set(name, yjs.Map(after))
		return
	}
	for key := range before {
		if _, stays := after[key]; !stays {
			shared.Unset(key)
		}
	}
	for key, value := range after {
		if old, had := before[key]; !had || !reflect.DeepEqual(old, value) {
			shared.Set(key, value)
		}
	}
}

func (w *writer) updateMeta(before []byte) {
	if was, now := field(before, "metadata"), w.Notebook.AllMetadata(); !bytes.Equal(was, now) {
		updateMap(w.meta(), "metadata", rawjson.Raw(was), rawjson.Raw(now))
	}
	_, minor := w.Notebook.Version()
	setPlain(w.meta(), "nbformat_minor", float64(minor))
}

// setPlain sets a key to a number, a string or a bool, unless it has that value.
func setPlain(t *yjs.Type, key string, value any) {
	if forJSON(t.Get(key)) != forJSON(value) {
		t.Set(key, value)
	}
}
