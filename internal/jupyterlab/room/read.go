package room

import (
	"context"
	"math"
	"strconv"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/jupyterlab/yjs"
	"github.com/nbkeel/nbkeel/notebook"
)

// Content is a notebook as its room has it.
type Content struct {
	Text []byte
	// Unbroken says that the server has not loaded the file since an edit of nbkeel's. So whatever has
	// become of that edit was done by someone who saw it.
	Unbroken bool
}

// unbrokenKey is set in the document's state, which a server clears when it loads the file.
const unbrokenKey = "nbkeel"

func (r *room) content(ctx context.Context) (*Content, error) {
	text, err := r.text(ctx)
	return &Content{text, r.state().Get(unbrokenKey) == true}, err
}

// Read returns the notebook, or nil if it is in no room.
func (p Place) Read(ctx context.Context) (*Content, error) {
	r, err := p.enter(ctx)
	if r == nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.content(ctx)
}

// A writtenCell is a cell's JSON, kept until the cell changes.
type writtenCell struct {
	version uint64
	hasID   bool
	text    rawjson.Verbatim
}

// cellMaps returns the cells by index, with nil for anything else that a faulty client has put there.
func (r *room) cellMaps() (cells []*yjs.Type) {
	for _, value := range r.cells().Values() {
		cells = append(cells, yjs.As(value, yjs.MapKind))
	}
	return cells
}

// text writes the notebook with the content that the server would save. It needs the lock.
func (r *room) text(ctx context.Context) ([]byte, error) {
	style := rawjson.Style{Newline: "\n", Indent: " ", AfterColon: " "}
	root := map[string]any{"metadata": map[string]any{}}
	for _, key := range []string{"metadata", "nbformat", "nbformat_minor"} {
		if value := r.meta().Get(key); value != nil {
			root[key] = forJSON(yjs.Plain(value))
		}
	}
	minor, _ := root["nbformat_minor"].(int)
	withIDs := minor >= notebook.MinorWithIDs
	cells, written := []any{}, map[*yjs.Type]writtenCell{}
	for _, cell := range r.cellMaps() {
		if cell == nil {
			cells = append(cells, nil)
			continue
		}
		w, known := r.written[cell]
		if !known || w.version != cell.Version() || w.hasID != withIDs {
			fields, err := r.fields(ctx, cell, withIDs)
			if err != nil {
				return nil, err
			}
			w = writtenCell{cell.Version(), withIDs, style.Encode(forJSON(fields), 2).Bytes()}
		}
		cells, written[cell] = append(cells, w.text), w
	}
	root["cells"], r.written = cells, written
	return append(style.Encode(root, 0).Bytes(), '\n'), nil
}

// fields leaves out of a cell what the room has and the file does not.
func (r *room) fields(ctx context.Context, cell *yjs.Type, withID bool) (map[string]any, error) {
	fields := yjs.Plain(cell).(map[string]any)
	delete(fields, "execution_state")
	if !withID {
		delete(fields, "id")
	}
	if metadata, ok := fields["metadata"].(map[string]any); ok && yjs.As(cell.Get("metadata"), yjs.MapKind) != nil {
		delete(metadata, "trusted")
	}
	if attachments, ok := fields["attachments"].(map[string]any); ok && len(attachments) == 0 {
		delete(fields, "attachments")
	}
	if outputs, ok := fields["outputs"].([]any); ok {
		var err error
		fields["outputs"], err = r.fetchOutputs(ctx, outputs)
		return fields, err
	}
	return fields, nil
}

// forJSON copies a plain value with its numbers as Python writes them.
func forJSON(value any) any {
	switch v := value.(type) {
	case map[string]any:
		object := make(map[string]any, len(v))
		for key, member := range v {
			object[key] = forJSON(member)
		}
		return object
	case []any:
		list := make([]any, len(v))
		for i, element := range v {
			list[i] = forJSON(element)
		}
		return list
	case int64:
		return int(v)
	case float64:
		switch {
		case math.IsInf(v, 1):
			return rawjson.Verbatim("Infinity")
		case math.IsInf(v, -1):
			return rawjson.Verbatim("-Infinity")
		case v == math.Trunc(v) && math.Abs(v) < 1<<63:
			return int(v)
		}
		return rawjson.Verbatim(strconv.FormatFloat(v, 'g', -1, 64))
	}
	return value
}

// fromJSON returns JSON as a plain value. Every number is a float, as the browser can take no other.
func fromJSON(v *rawjson.Value) any {
	switch {
	case v.IsObject():
		object := map[string]any{}
		for key, member := range v.Members() {
			object[key] = fromJSON(member)
		}
		return object
	case v.IsArray():
		list := []any{}
		for _, element := range v.Elements() {
			list = append(list, fromJSON(element))
		}
		return list
	case v.IsString():
		return v.Text()
	}
	switch text := string(v.Bytes()); text {
	case "", "null":
		return nil
	case "true", "false":
		return v.IsTrue()
	default:
		n, _ := strconv.ParseFloat(text, 64)
		return n
	}
}
