package view

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"html/template"
	"maps"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/command/run"
	"github.com/nbkeel/nbkeel/internal/output/chart"
	"github.com/nbkeel/nbkeel/internal/output/digest"
	"github.com/nbkeel/nbkeel/internal/output/htmlview"
	"github.com/nbkeel/nbkeel/notebook"
)

// What a view has of one cell at most. The operation output gives the rest.
const (
	sourceBytes  = 2 << 20 // Markdown may have pictures written into it
	formBytes    = 256 << 10
	sourceTokens = 8000 // of a text that is over sourceBytes
	streamBytes  = 32 << 10
	mostOutputs  = 100
	pictureHead  = 2048 // characters of base64, which as a rule tell a picture's size
)

// A Cell is a cell's state, and as much of its content as a page can show.
type Cell struct {
	run.StatusCell
	ExactRev    string            `json:"exact_rev"` // a rev that also tells it from an equal cell
	Tags        []string          `json:"tags,omitempty"`
	Source      string            `json:"source"`
	Clipped     bool              `json:"clipped,omitempty"`
	Attachments map[string]string `json:"attachments,omitempty"` // a sum of each, by name
	Outputs     []Output          `json:"outputs,omitempty"`
	LeftOut     int               `json:"left_out,omitempty"` // outputs before the last
}

// An Output is an output with only the beginning of its pictures.
type Output struct {
	Index   int             `json:"index"` // with the pieces of a stream joined
	Sum     string          `json:"sum"`   // of its forms when they were whole
	Clipped bool            `json:"clipped,omitempty"`
	Output  notebook.Output `json:"output"`
	Chart   string          `json:"chart,omitempty"`  // the library that draws it, in which case its forms are left out
	Widget  template.HTML   `json:"widget,omitempty"` // the stored state of the widget that it displays
}

// excerpt also returns about how many bytes it has kept.
func excerpt(c *notebook.Cell, status run.StatusCell, options htmlview.Options) (cell Cell, size int) {
	cell = Cell{StatusCell: status, Tags: c.Tags(), Source: c.Source(), Attachments: map[string]string{}}
	if cell.Clipped = len(cell.Source) > sourceBytes; cell.Clipped {
		cell.Source = textview.Clip(cell.Source, sourceTokens, "")
	}
	for name, data := range c.Attachments() {
		cell.Attachments[name] = sumOf(data)
	}
	outputs := digest.Merge(c.Outputs())
	for i, o := range outputs {
		if (i >= mostOutputs || size > 2*formBytes) && i < len(outputs)-1 { // the last is often the error
			cell.LeftOut++
			continue
		}
		part := Output{Index: i, Sum: sumOf(o.Data), Output: o, Widget: htmlview.Widget(o, options)}
		if figure := chart.Of(o.Data); figure != nil && figure.Drawable() {
			part.Chart, part.Output.Data = figure.Library, nil
		}
		size += part.lighten(options.Secrets) + len(part.Widget)
		cell.Outputs = append(cell.Outputs, part)
	}
	return cell, size + len(cell.Source)
}

func (part *Output) lighten(secrets *secret.Set) (size int) {
	clip := func(text string) string {
		short, clipped := htmlview.Clip(text, streamBytes, secrets)
		part.Clipped, size = part.Clipped || clipped, size+len(short)
		return short
	}
	quote := func(text string) json.RawMessage {
		quoted, _ := json.Marshal(text)
		return quoted
	}
	o := &part.Output
	o.Text, o.ErrorValue, o.Data = clip(o.Text), clip(o.ErrorValue), maps.Clone(o.Data)
	if len(o.Traceback) > 0 {
		o.Traceback = []string{clip(strings.Join(o.Traceback, "\n"))}
	}
	for mediaType, form := range o.Data {
		switch {
		case mediaType == "text/plain":
			o.Data[mediaType] = quote(clip(o.Data.Text(mediaType)))
		case mediaType == "image/svg+xml":
			o.Data[mediaType] = quote("<svg/>")
		case strings.HasPrefix(mediaType, "image/") && len(form) > 2*pictureHead:
			text := o.Data.Text(mediaType)
			text = strings.Join(strings.Fields(text[:min(len(text), pictureHead)]), "")
			o.Data[mediaType] = quote(text[:len(text)/4*4])
		case len(form) > formBytes:
			o.Data[mediaType], part.Clipped = quote(""), true
		default:
			size += len(form)
		}
	}
	return size
}

func sumOf(data notebook.Bundle) string {
	var sum uint32
	for _, mediaType := range slices.Sorted(maps.Keys(data)) {
		sum = crc32.Update(sum, crc32.IEEETable, data[mediaType])
	}
	return fmt.Sprintf("%08x", sum)
}
