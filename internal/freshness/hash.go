package freshness

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/notebook"
)

type hasher struct{ hash.Hash }

func newHasher() hasher { return hasher{sha256.New()} }

func (h hasher) add(parts ...string) hasher {
	for _, part := range parts {
		_, _ = io.WriteString(h, strconv.Itoa(len(part))+":")
		_, _ = io.WriteString(h, part)
	}
	return h
}

func (h hasher) sum() string { return hex.EncodeToString(h.Sum(nil)[:6]) }

// HashSource hashes a cell's text. Line ends and trailing blank space don't count.
func HashSource(source string) string {
	return newHasher().add(strings.TrimRight(strings.ReplaceAll(source, "\r\n", "\n"), " \t\n")).sum()
}

// HashOutputs hashes what outputs say, in a way that survives an editor's saving them again: it
// leaves out counts, metadata, key order, the form of numbers, carriage returns in streams and where text is split.
func HashOutputs(outputs []notebook.Output) string {
	h := outputHasher{hasher: newHasher()}
	for _, o := range outputs {
		if o.Type == notebook.Stream {
			h.beginStream(o.Name)
			_, _ = io.WriteString(h, strings.ReplaceAll(o.Text, "\r", ""))
		} else {
			h.other(o.Type, o.ErrorName, o.ErrorValue, o.Data)
		}
	}
	return h.sum()
}

// hashStored is HashOutputs for a list as a file has it. It decodes none of the text, which may be huge.
func hashStored(outputs []byte) string {
	h := outputHasher{hasher: newHasher()}
	for name, output := range rawjson.Skim(outputs) {
		if name != nil {
			continue
		}
		var kind, stream, text, errorName, errorValue []byte
		data := notebook.Bundle{}
		for name, value := range rawjson.Skim(output) {
			switch string(name) {
			case "output_type":
				kind = value
			case "name":
				stream = value
			case "text":
				text = value
			case "ename":
				errorName = value
			case "evalue":
				errorValue = value
			case "data":
				for mediaType, form := range rawjson.Skim(value) {
					data[string(mediaType)] = form
				}
				delete(data, "")
			}
		}
		if kind := notebook.OutputType(rawjson.Text(kind)); kind == notebook.Stream {
			h.beginStream(rawjson.Text(stream))
			rawjson.WriteText(textSink{h, "\r"}, text)
		} else {
			h.other(kind, rawjson.Text(errorName), rawjson.Text(errorValue), data)
		}
	}
	return h.sum()
}

type outputHasher struct {
	hasher
	stream string // the name of the last output, if that was a stream
}

func (h *outputHasher) beginStream(name string) {
	if name != h.stream {
		h.add(name)
	}
	h.stream = name
}

func (h *outputHasher) other(kind notebook.OutputType, errorName, errorValue string, data notebook.Bundle) {
	h.stream = ""
	h.add(string(kind), errorName, errorValue)
	for _, mediaType := range slices.Sorted(maps.Keys(data)) {
		form := data[mediaType]
		if h.add(mediaType); notebook.IsJSONType(mediaType) || bytes.HasPrefix(form, []byte("{")) {
			h.json(rawjson.Decode(form))
			continue
		}
		sink := textSink{Writer: h}
		if strings.HasPrefix(mediaType, "image/") {
			sink.dropped = "\n" // editors break base64 into lines as they please
		}
		rawjson.WriteText(sink, form)
		_, _ = h.Write([]byte{0xff}) // which no text holds
	}
}

// A textSink passes text to a hash, without some of the control characters.
type textSink struct {
	io.Writer
	dropped string
}

func (s textSink) WriteByte(c byte) (err error) {
	if strings.IndexByte(s.dropped, c) < 0 {
		_, err = s.Write([]byte{c})
	}
	return err
}

func (h hasher) json(v *rawjson.Value) {
	switch {
	case v.IsObject():
		members := maps.Collect(v.Members())
		h.add("{", strconv.Itoa(len(members)))
		for _, name := range slices.Sorted(maps.Keys(members)) {
			h.add(name).json(members[name])
		}
	case v.IsArray():
		h.add("[", strconv.Itoa(v.Len()))
		for _, element := range v.Elements() {
			h.json(element)
		}
	case v.IsString():
		h.add(`"`, v.Text())
	default:
		text := string(v.Bytes())
		if number, err := strconv.ParseFloat(text, 64); err == nil {
			text = fmt.Sprint(number + 0) // JavaScript has no other numbers, and saves -0 as 0
		}
		h.add(text)
	}
}
