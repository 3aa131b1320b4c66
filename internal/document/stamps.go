package document

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/freshness/evidence"
	"github.com/nbkeel/nbkeel/notebook"
)

// A sidecar holds a notebook's stamps in the workspace store, where they can't be in the notebook.
type sidecar struct {
	Version  int                        `json:"version"`
	Stamps   map[string]json.RawMessage `json:"stamps"`              // by the ID that the cell has in the file alone
	BySource string                     `json:"by_source,omitempty"` // the file that leads here
}

const (
	sidecarVersion = 1
	damaged        = ".damaged" // ends the name of a sidecar that was set aside
	bySource       = "by-source"
)

func (r Ref) sidecarName() string { return filepath.Base(r.sidecarPath()) }

func (r Ref) sidecarPath() string {
	return identity.StampsFile(workspace.Resolve(r.Workspace.Root), r.File())
}

// bySourcePath names a file that says which sidecar was last saved for these cells. A notebook that has
// been renamed or copied finds its stamps by that, as it would have if they were in its cells.
func (d *Document) bySourcePath() string {
	sum := sha256.New()
	for _, c := range d.Cells() {
		if c.Type() == notebook.Code {
			_, _ = fmt.Fprintln(sum, c.Rev(), c.ExecutionCount())
		}
	}
	return filepath.Join(filepath.Dir(d.sidecarPath()), bySource, fmt.Sprintf("%.12x", sum.Sum(nil)))
}

// readSidecar returns nil if the notebook has none.
func (d *Document) readSidecar() *sidecar {
	if d.textOnly {
		return nil
	}
	identity.Notebook(d.File()) // which brings the sidecar along, if the notebook has been renamed
	if _, err := os.Stat(filepath.Dir(d.sidecarPath())); err != nil {
		return nil
	}
	text, err := os.ReadFile(d.sidecarPath())
	own := err == nil
	if !own && !slices.ContainsFunc(d.Cells(), hasStamp) {
		if name, err := os.ReadFile(d.bySourcePath()); err == nil {
			text, _ = os.ReadFile(filepath.Join(filepath.Dir(d.sidecarPath()), filepath.Base(string(name))))
		}
	}
	var kept sidecar
	if json.Unmarshal(text, &kept) == nil && kept.Version == sidecarVersion {
		return &kept
	}
	if d.damagedStamps = own; own { // without evidence the cells are unknown, which is true
		d.warn(fmt.Sprintf("the stamps of %s are damaged or of a newer nbkeel, so its outputs are unknown until it has run\n  the next save moves them to %s",
			d.Name, d.sidecarPath()+damaged))
	}
	return nil
}

func hasStamp(c *notebook.Cell) bool { return c.Metadata(notebook.StampKey) != nil }

func (d *Document) loadStamps() {
	kept, inCells := d.readSidecar(), freshness.StampsInCells()
	d.Stamps, d.stampsApart = inCells, kept != nil || d.damagedStamps || !d.Workspace.Stamps && !d.textOnly
	if !d.stampsApart {
		d.Stamps.UseVault(d.vault())
		return
	}
	byCell := map[*notebook.Cell][]byte{}
	for id, stamp := range cmp.Or(kept, &sidecar{}).Stamps {
		byCell[d.Cell(id)] = stamp
	}
	for _, c := range d.Cells() { // a checkout can bring outputs with stamps of their own
		if d.Workspace.Stamps && hasStamp(c) && (byCell[c] == nil || inCells.Of(c).Outputs == inCells.OutputsHash(c)) {
			byCell[c] = c.Metadata(notebook.StampKey)
		}
	}
	d.useStamps(byCell)
}

func (d *Document) vault() *evidence.Vault {
	return &evidence.Vault{Root: d.Workspace.Root, Dir: d.Dir(), Getenv: d.Getenv}
}

// useStamps gives the cells stamps from outside the text.
func (d *Document) useStamps(byCell map[*notebook.Cell][]byte) {
	d.Stamps, d.stampsApart = freshness.NewStamps(func(c *notebook.Cell) []byte { return byCell[c] }), true
	d.Stamps.UseVault(d.vault())
	d.UseHandles(func(c *notebook.Cell) string { return d.Stamps.Of(c).Handle })
}

// dropBySource removes the file that leads to the sidecar as it stands.
func (d *Document) dropBySource() {
	var old sidecar
	if text, _ := os.ReadFile(d.sidecarPath()); json.Unmarshal(text, &old) != nil {
		return
	}
	path := filepath.Join(filepath.Dir(d.sidecarPath()), bySource, filepath.Base(old.BySource))
	if name, _ := os.ReadFile(path); string(name) == d.sidecarName() {
		_ = os.Remove(path)
	}
}

func (d *Document) saveSidecar() error {
	reread, err := notebook.Limits{Cells: len(d.Cells()), Depth: d.Workspace.Limits.JSONDepth}.Parse(d.Bytes())
	if err != nil {
		return err
	}
	kept := sidecar{Version: sidecarVersion, BySource: filepath.Base(d.bySourcePath()), Stamps: map[string]json.RawMessage{}}
	for i, c := range d.Cells() {
		if stamp := d.Stamps.Encode(c); stamp != nil {
			kept.Stamps[reread.Cells()[i].ID()] = stamp
		}
	}
	if _, err := d.Workspace.Store("stamps"); err != nil {
		return err
	}
	if d.damagedStamps {
		_ = os.Rename(d.sidecarPath(), d.sidecarPath()+damaged)
	}
	if name, _ := os.ReadFile(d.bySourcePath()); string(name) != d.sidecarName() {
		d.dropBySource()
		_ = os.Mkdir(filepath.Dir(d.bySourcePath()), 0o777)
		_ = atomicfile.Write(d.bySourcePath(), strings.NewReader(d.sidecarName()))
	}
	text, _ := json.Marshal(kept)
	return atomicfile.Write(d.sidecarPath(), bytes.NewReader(text))
}
