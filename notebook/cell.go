package notebook

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"iter"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
)

// A CellType is the kind of a cell. A faulty file may hold others than the three below.
type CellType string

// The cell types.
const (
	Code     CellType = "code"
	Markdown CellType = "markdown"
	Raw      CellType = "raw"
)

// A Cell is one cell of a Notebook. It stays the same *Cell through edits and moves.
type Cell struct {
	nb     *Notebook
	value  *rawjson.Value
	index  int
	id     string
	source *string   // decoded on first use
	tags   *[]string // likewise

	original []byte // as parsed; nil for a new cell
	changed  bool
}

// Index returns the cell's present position from 0, or -1 once it is deleted.
func (c *Cell) Index() int { return c.index }

// Type returns the cell's type.
func (c *Cell) Type() CellType {
	stored := c.value.Get("cell_type")
	if string(stored.Bytes()) == `"code"` { // it is asked for often, so the usual case makes no copy
		return Code
	}
	return CellType(stored.Text())
}

// Source returns the cell's text.
func (c *Cell) Source() string {
	if c.source == nil {
		c.source = new(c.value.Get("source").Text())
	}
	return *c.source
}

// Rev returns a short hash of the cell's type and source: of what an edit could overwrite.
func (c *Cell) Rev() string { return RevOf(c.Type(), c.Source()) }

// RevOf returns the Rev of any cell with that type and source.
func RevOf(t CellType, source string) string {
	sum := sha256.Sum256([]byte(string(t) + "\x00" + source))
	return hex.EncodeToString(sum[:4])
}

// ExecutionCount returns the number of the cell's last run, or 0 if it has none.
func (c *Cell) ExecutionCount() int {
	n, _ := c.value.Get("execution_count").Int()
	return n
}

// HasOutputs reports whether the cell stores any output, without decoding them.
func (c *Cell) HasOutputs() bool {
	text := c.value.Get("outputs").Bytes()
	return len(text) > 0 && (text[0] == '[' || text[0] == '{') && len(bytes.TrimSpace(text[1:len(text)-1])) > 0
}

// HasRun reports whether the cell bears any trace of a run: a count or an output.
func (c *Cell) HasRun() bool { return c.ExecutionCount() > 0 || c.HasOutputs() }

// eachOutput yields the text of each stored output.
func (c *Cell) eachOutput() iter.Seq2[[]byte, []byte] {
	if outputs := c.value.Get("outputs"); outputs.IsArray() {
		return rawjson.Scan(outputs.Bytes())
	}
	return rawjson.Scan(nil)
}

// Outputs decodes the cell's stored outputs.
func (c *Cell) Outputs() []Output {
	var outputs []Output
	for _, text := range c.eachOutput() {
		outputs = append(outputs, decodeOutput(text))
	}
	return outputs
}

// ErrorName returns the name of the first error among the cell's outputs, and whether there is one.
func (c *Cell) ErrorName() (string, bool) {
	failure, failed := c.Failure()
	return failure.ErrorName, failed
}

// Failure returns the first error among the cell's outputs. For a magic that is unknown or misused, IPython gives
// none, and ends standard error with a line that starts with "UsageError: ". That counts too.
func (c *Cell) Failure() (failure Output, failed bool) {
	const usage = "UsageError: "
	if stored := c.value.Get("outputs").Bytes(); !bytes.Contains(stored, []byte(`"error"`)) && !bytes.Contains(stored, []byte(usage)) {
		return failure, false
	}
	for _, text := range c.eachOutput() {
		v := rawjson.Raw(text)
		if OutputType(v.Get("output_type").Text()) == Error {
			return Output{Type: Error, ErrorName: v.Get("ename").Text(), ErrorValue: v.Get("evalue").Text()}, true
		}
		var o Output
		if failed = false; v.Get("name").Text() == "stderr" && o.UnmarshalJSON(text) == nil {
			_, message, found := strings.Cut("\n"+o.Text, "\n"+usage)
			failure, failed = Output{Type: Error, ErrorName: "UsageError", ErrorValue: strings.TrimSpace(message)}, found
		}
	}
	if !failed {
		return Output{}, false
	}
	return failure, true
}

// Attachments returns the files embedded in a Markdown or raw cell, by name.
func (c *Cell) Attachments() map[string]Bundle {
	attachments := map[string]Bundle{}
	for name, v := range c.value.Get("attachments").Members() {
		attachments[name] = decodeBundle(v.Bytes())
	}
	return attachments
}

// Tags returns the cell's tags.
func (c *Cell) Tags() []string { return slices.Clone(c.decodedTags()) }

// HasTag reports whether the cell has the tag.
func (c *Cell) HasTag(tag string) bool { return slices.Contains(c.decodedTags(), tag) }

func (c *Cell) decodedTags() []string {
	if c.tags == nil {
		c.tags = new(rawjson.Raw(c.Metadata("tags")).Strings())
	}
	return *c.tags
}

// Metadata returns one entry of the cell's metadata as it is written, or nil.
func (c *Cell) Metadata(key string) json.RawMessage { return c.value.Get("metadata").Peek(key) }

// RunKeys returns the entries of a cell's metadata in which nbkeel and other tools describe its last run.
func RunKeys() []string {
	return []string{StampKey, "execution", "ExecuteTime", "executionInfo", "outputId", "papermill"}
}

// Field returns one member of the cell as it is written, or nil. Unlike JSON, it copies no outputs.
func (c *Cell) Field(name string) json.RawMessage { return c.value.Get(name).Bytes() }

// JSON returns the whole cell as it is written.
func (c *Cell) JSON() json.RawMessage { return c.value.Bytes() }

// Original returns the cell as it was when the notebook was parsed, or nil if it has been added since.
func (c *Cell) Original() json.RawMessage { return c.original }

// Touched reports whether the cell has been added, changed or moved since the notebook was parsed.
func (c *Cell) Touched() bool { return c.changed || c.original == nil }
