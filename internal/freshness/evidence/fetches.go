package evidence

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/freshness"
)

const fetchesFolder = "fetches"

func (w *World) fetchesPath() string {
	return filepath.Join(statedir.Root(), fetchesFolder, string(identity.Notebook(w.File))+".json")
}

// Fetches implements freshness.FetchLog. Without a record, a cell says only that it rests on the network.
func (w *World) Fetches() map[string]freshness.Fetch {
	w.Basis.Note(w.fetchesPath())
	var fetches map[string]freshness.Fetch
	if text, _ := os.ReadFile(w.fetchesPath()); json.Unmarshal(text, &fetches) != nil || fetches == nil {
		return map[string]freshness.Fetch{}
	}
	return fetches
}

// SaveFetches replaces the records. Failing to loses only their hosts and times.
func (w *World) SaveFetches(fetches map[string]freshness.Fetch) {
	text, _ := json.Marshal(fetches)
	if _, err := statedir.Dir(fetchesFolder); err == nil {
		_ = atomicfile.Write(w.fetchesPath(), bytes.NewReader(text))
	}
}
