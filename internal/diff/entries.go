package diff

import (
	"fmt"
	"maps"
	"slices"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/output/digest"
	"github.com/nbkeel/nbkeel/notebook"
)

// An Entry is a piece of metadata, or an attachment, that has changed.
type Entry struct {
	Key string `json:"key"` // with dots between the names that lead to it
	Old string `json:"old"` // in short; "" if there was none
	New string `json:"new"`
}

// entryWidth is how many characters of a value an Entry holds.
const entryWidth = 200

func notebookEntries(before, after *notebook.Notebook) (entries []Entry) {
	if old, now := formatOf(before), formatOf(after); old != now {
		entries = append(entries, Entry{"nbformat", old, now})
	}
	// The state of widgets is kept under ids that are new on every run.
	return append(entries, objectEntries("", rawjson.Raw(before.AllMetadata()), rawjson.Raw(after.AllMetadata()), "widgets", "signature", "papermill")...)
}

func formatOf(nb *notebook.Notebook) string {
	major, minor := nb.Version()
	return fmt.Sprintf("%d.%d", major, minor)
}

func cellEntries(before, after []byte) []Entry {
	return objectEntries("", rawjson.Raw(before), rawjson.Raw(after), notebook.RunKeys()...)
}

func objectEntries(prefix string, before, after *rawjson.Value, except ...string) (entries []Entry) {
	old, now := maps.Collect(before.Members()), maps.Collect(after.Members())
	for _, name := range union(old, now) {
		switch a, b := old[name], now[name]; {
		case slices.Contains(except, name), rawjson.Equal(a.Bytes(), b.Bytes()), isNothing(a) && isNothing(b):
		case a.IsObject() && b.IsObject():
			entries = append(entries, objectEntries(prefix+name+".", a, b)...)
		default:
			entries = append(entries, Entry{prefix + name, brief(a), brief(b)})
		}
	}
	return entries
}

// isNothing covers the empty lists and objects that editors add and drop as they save.
func isNothing(v *rawjson.Value) bool {
	return v == nil || (v.IsArray() || v.IsObject()) && v.Len() == 0
}

func brief(v *rawjson.Value) string {
	if v == nil {
		return ""
	}
	return textview.Shorten(digest.HideBase64(string(rawjson.Style{}.Encode(v, 0).Bytes())), entryWidth)
}

func attachmentEntries(before, after map[string]notebook.Bundle) (entries []Entry) {
	shown := func(b notebook.Bundle) []notebook.Output {
		if b == nil {
			return nil
		}
		return []notebook.Output{{Type: notebook.DisplayData, Data: b}}
	}
	gist := func(outputs []notebook.Output) string {
		if outputs == nil {
			return ""
		}
		return digest.Of(outputs[0]).Summary
	}
	for _, name := range union(before, after) {
		old, now := shown(before[name]), shown(after[name])
		changes := outputChanges(old, now)
		if changes == nil {
			continue
		}
		entry := Entry{name, gist(old), gist(now)}
		if entry.Old == entry.New {
			entry.New = changes[0].Message
		}
		entries = append(entries, entry)
	}
	return entries
}

func union[T any](a, b map[string]T) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	return slices.Compact(names)
}
