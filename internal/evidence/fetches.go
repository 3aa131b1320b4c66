package evidence

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/nbkeel/nbkeel/internal/atomicfile"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/home"
	"github.com/nbkeel/nbkeel/internal/identity"
)

const fetchesFolder = "fetches"

func (w *World) fetchesPath() string {
	return filepath.Join(home.Root(), fetchesFolder, string(identity.Notebook(w.File))+".json")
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
	if _, err := home.Dir(fetchesFolder); err == nil {
		_ = atomicfile.Write(w.fetchesPath(), bytes.NewReader(text))
	}
}
