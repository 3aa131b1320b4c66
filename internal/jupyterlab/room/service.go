package room

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/notebook"
)

// jupyter-server-documents has an outputs service, which is off unless it is asked for. With it the
// room holds only each output's address, and the file gets its outputs from a store that a client can
// read and clear but not add to.

func (r *room) outputsPath() string { return "/api/outputs/" + url.PathEscape(r.fileID) + "/" }

func (r *room) fetchOutputs(ctx context.Context, outputs []any) ([]any, error) {
	outputs = slices.Clone(outputs)
	for i, output := range outputs {
		fields, _ := output.(map[string]any)
		metadata, _ := fields["metadata"].(map[string]any)
		path, _ := metadata["url"].(string)
		if !strings.HasPrefix(path, r.outputsPath()) || strings.Contains(path, "..") {
			continue
		}
		ctx, cancel := context.WithTimeout(ctx, replyTimeout)
		var text []byte
		err := r.open.Server.Do(ctx, http.MethodGet, path, nil, &text)
		if cancel(); err != nil && !absent(err) { // the cell may have begun to run again
			return nil, err
		}
		if stored := rawjson.Decode(text); stored.IsObject() {
			outputs[i] = fromJSON(stored)
		}
	}
	return outputs, nil
}

// hasService reads the setting from JupyterLab's page, as asking the service logs an error where it is off.
func (r *room) hasService(ctx context.Context) bool {
	r.askedOfService.Do(func() {
		if r.session == "" {
			ctx, cancel := context.WithTimeout(ctx, replyTimeout)
			defer cancel()
			var page []byte
			_ = r.open.Server.Do(ctx, http.MethodGet, "lab", nil, &page) // a server with no such page has the default
			r.service = bytes.Contains(page, []byte(`"outputsServiceEnabled": "true"`))
		}
	})
	return r.service
}

func (r *room) refuseOutputs() error {
	return fault.New(fault.Refused, "%s is open in a Jupyter server whose outputs service would drop the outputs that nbkeel saves", r.file).
		Next("start the server without OutputProcessor.use_outputs_service, or close the notebook there and shut its kernel down")
}

// CheckOutputs fails if the notebook is in a room that could not be given outputs.
func (p Place) CheckOutputs(ctx context.Context) error {
	r, err := p.enter(ctx)
	if r != nil && r.hasService(ctx) {
		return r.refuseOutputs()
	}
	return err
}

// clearStored keeps the service's store in step with cells whose outputs are to change.
func (r *room) clearStored(ctx context.Context, cells []*notebook.Cell) error {
	cells = slices.DeleteFunc(slices.Clone(cells), func(c *notebook.Cell) bool {
		return !c.Touched() || c.Original() == nil || bytes.Equal(c.Field("outputs"), field(c.Original(), "outputs"))
	})
	if len(cells) == 0 || !r.hasService(ctx) {
		return nil
	}
	if slices.ContainsFunc(cells, (*notebook.Cell).HasOutputs) {
		return r.refuseOutputs()
	}
	for _, c := range cells {
		if err := r.open.Server.Do(ctx, http.MethodDelete, r.outputsPath()+url.PathEscape(c.ID()), nil, nil); err != nil {
			return err
		}
	}
	return nil
}

func field(object json.RawMessage, name string) []byte { return rawjson.Raw(object).Get(name).Bytes() }
