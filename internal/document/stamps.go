package document

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/nbkeel/nbkeel/internal/atomicfile"
	"github.com/nbkeel/nbkeel/internal/evidence"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/workspace"
	"github.com/nbkeel/nbkeel/notebook"
)

// A sidecar holds a notebook's stamps in the workspace store, when the settings keep them out of
// the notebook.
type sidecar struct {
	Version int                        `json:"version"`
	Stamps  map[string]json.RawMessage `json:"stamps"` // by the ID that the cell has in the file alone
}

const (
	sidecarVersion = 1
	damaged        = ".damaged" // ends the name of a sidecar that was set aside
)

func (r Ref) sidecarName() string {
	rel, _ := filepath.Rel(workspace.Resolve(r.Workspace.Root), r.File())
	sum := sha256.Sum256([]byte(filepath.ToSlash(rel)))
	return fmt.Sprintf("%x.json", sum[:12])
}

func (r Ref) sidecarPath() string {
	return filepath.Join(r.Workspace.Root, ".nbkeel", "stamps", r.sidecarName())
}

func (d *Document) loadStamps() {
	vault := &evidence.Vault{Root: d.Workspace.Root, Dir: d.Dir(), Getenv: d.Getenv}
	d.Stamps = freshness.StampsInCells()
	d.Stamps.UseVault(vault)
	if d.Workspace.Stamps {
		return
	}
	var kept sidecar
	text, err := os.ReadFile(d.sidecarPath())
	if json.Unmarshal(text, &kept) != nil || kept.Version != sidecarVersion {
		if d.damagedStamps = err == nil; d.damagedStamps {
			d.warn(fmt.Sprintf("the stamps of %s are damaged or of a newer nbkeel, so its outputs are unknown until it has run\n  the next save moves them to %s", d.Name, d.sidecarPath()+damaged))
		}
		return // without evidence the cells are unknown, which is true
	}
	byCell := map[*notebook.Cell][]byte{}
	for id, stamp := range kept.Stamps {
		byCell[d.Cell(id)] = stamp
	}
	d.Stamps = freshness.NewStamps(func(c *notebook.Cell) []byte { return byCell[c] })
	d.Stamps.UseVault(vault)
	d.UseHandles(func(c *notebook.Cell) string { return d.Stamps.Of(c).Handle })
}

// save puts the stamps in their place and has the notebook written.
func (d *Document) save(write func() error) error {
	if err := d.StampCells(); err != nil {
		return err
	}
	if err := write(); err != nil || d.Workspace.Stamps {
		return err
	}
	if err := d.saveSidecar(); err != nil { // the old stamps no longer match what has changed, so nothing passes for fresh
		d.warn(fmt.Sprintf("%s is saved, but its stamps are not: %v\n  check that .nbkeel can be written and its disk has room, and run what is not fresh", d.Name, err))
	}
	return nil
}

// StampCells puts the stamps into the cells, unless the settings keep them elsewhere.
func (d *Document) StampCells() error {
	if !d.Workspace.Stamps {
		return nil
	}
	for _, c := range d.Stamps.Changed() {
		if d.Stamps.StoredAs(c, c.Metadata(notebook.StampKey)) {
			continue
		}
		if err := c.SetMetadata(notebook.StampKey, d.Stamps.Encode(c)); err != nil {
			return err
		}
	}
	return nil
}

func (d *Document) saveSidecar() error {
	reread, err := notebook.Limits{Cells: len(d.Cells()), Depth: d.Workspace.Limits.JSONDepth}.Parse(d.Bytes())
	if err != nil {
		return err
	}
	kept := sidecar{Version: sidecarVersion, Stamps: map[string]json.RawMessage{}}
	for i, c := range d.Cells() {
		if stamp := d.Stamps.Encode(c); stamp != nil {
			kept.Stamps[reread.Cells()[i].ID()] = stamp
		}
	}
	dir, err := d.Workspace.Store("stamps")
	if err != nil {
		return err
	}
	if d.damagedStamps {
		_ = os.Rename(d.sidecarPath(), d.sidecarPath()+damaged)
	}
	text, _ := json.Marshal(kept)
	return atomicfile.Write(filepath.Join(dir, d.sidecarName()), bytes.NewReader(text))
}
