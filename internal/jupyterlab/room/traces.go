package room

import (
	"fmt"
	"maps"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/notebook"
)

// traces counts the facts that an edit changed which are now as it left them, and those which are as
// it found them. That tells whether it is in a notebook whose history is gone.
func traces(before, after, now []byte) (kept, lost int, err error) {
	var all [3]map[string]string
	keys := map[string]string{}
	for i, text := range [][]byte{before, after, now} {
		nb, err := notebook.Limits{Cells: len(text), Depth: len(text)}.Parse(text)
		if err != nil {
			return 0, 0, err
		}
		all[i] = facts(nb)
		maps.Copy(keys, all[i])
	}
	for key := range keys {
		switch was, left, is := all[0][key], all[1][key], all[2][key]; {
		case was == left:
		case is == left:
			kept++
		case is == was:
			lost++
		}
	}
	return kept, lost, nil
}

// facts have a form that survives the server's saving and loading.
func facts(nb *notebook.Notebook) map[string]string {
	canonical := func(text []byte) string { return fmt.Sprint(fromJSON(rawjson.Decode(text))) }
	_, minor := nb.Version()
	all, above := map[string]string{"version": fmt.Sprint(minor)}, "top"
	for key, value := range rawjson.Raw(nb.AllMetadata()).Members() {
		all["metadata/"+key] = canonical(value.Bytes())
	}
	for _, c := range nb.Cells() {
		id := c.ID()
		all[id+" cell"], all[id+" source"], all[id+" above"] = "there", c.Rev(), above
		all[id+" outputs"] = fmt.Sprint(freshness.HashOutputs(c.Outputs()), c.ExecutionCount())
		all[id+" metadata"] = canonical(c.Field("metadata"))
		above = id
	}
	return all
}
