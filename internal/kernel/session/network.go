package session

import (
	"maps"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/notebook"
)

// keepFetches records whom each of these runs asked on the network, and when.
func keepFetches(doc *document.Document, runs map[string]record) {
	news := map[string]freshness.Fetch{}
	for id, r := range runs {
		if !r.ended || !r.stamp.UsedNetwork() {
			continue
		}
		if used := r.Observations().Network; used != nil {
			fetch := freshness.Fetch{Source: r.stamp.Source, Outputs: r.hash, Began: time.Unix(used.Began, 0).UTC()}
			for _, host := range used.Hosts {
				fetch.Hosts = append(fetch.Hosts, secret.Redact(host))
			}
			news[id] = fetch
		}
	}
	if len(news) == 0 {
		return
	}
	all := doc.World().Fetches()
	maps.DeleteFunc(all, func(id string, _ freshness.Fetch) bool { return doc.Cell(id) == nil })
	maps.Copy(all, news)
	doc.World().SaveFetches(all)
}

// OutdateReaders applies the rule of that name to a cell's run, so that the next save stores its marks. It reports
// whether there are any.
func (s *Session) OutdateReaders(doc *document.Document, cell *notebook.Cell, ran Result, known []string) bool {
	if ran.Report.Facts == nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	revisions := doc.Subject().OutdateReaders(cell, ran.Report.Facts.Writes, known)
	for _, revision := range revisions {
		s.outdated[revision.Reader] = append(s.outdated[revision.Reader], revision)
	}
	return len(revisions) > 0
}
