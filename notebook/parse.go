package notebook

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
)

// A Cause says why a text is not a usable notebook.
type Cause string

// The causes of a ParseError.
const (
	Empty           Cause = "empty"
	Truncated       Cause = "truncated"
	ConflictMarkers Cause = "conflict_markers"
	LFSPointer      Cause = "lfs_pointer"
	WrongEncoding   Cause = "wrong_encoding"
	BadJSON         Cause = "bad_json"
	NotANotebook    Cause = "not_a_notebook"
	UnknownVersion  Cause = "unknown_version"
	TooManyCells    Cause = "too_many_cells"
	TooDeep         Cause = "too_deep"
)

// A ParseError names the cause and, where there is one, the place.
type ParseError struct {
	Cause        Cause
	Message      string
	Line, Column int // from 1; 0 if the fault has no place
}

func (e *ParseError) Error() string {
	if e.Line == 0 {
		return e.Message
	}
	return fmt.Sprintf("%s (line %d, column %d)", e.Message, e.Line, e.Column)
}

// Limits bound what a notebook may hold.
type Limits struct {
	Cells int
	Depth int // of JSON nesting
}

// DefaultLimits returns the limits that Parse applies.
func DefaultLimits() Limits { return Limits{Cells: 50_000, Depth: 1_000} }

// Parse reads a notebook of version 2, 3 or 4. It puts up with schema faults, and fails with a
// *ParseError only where it can't tell what the cells are. The Notebook keeps data, which the caller
// must not change afterwards.
func Parse(data []byte) (*Notebook, error) { return DefaultLimits().Parse(data) }

// Parse is like the package's Parse, within these limits.
func (l Limits) Parse(data []byte) (*Notebook, error) {
	text := bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))
	doc, err := rawjson.Parse(text, fieldDepth, l.Depth)
	if syntax, ok := errors.AsType[*rawjson.SyntaxError](err); ok {
		return nil, l.diagnose(text, syntax)
	}
	nb := &Notebook{bom: data[:len(data)-len(text)], doc: doc, size: len(data)}
	if err := nb.readVersion(); err != nil {
		return nil, err
	}
	if nb.major < 4 {
		old := nb
		nb = fromLegacy(doc.Root, old.major)
		nb.legacy, nb.major, nb.minor = data, old.major, old.minor
	}
	if n := nb.doc.Root.Get("cells").Len(); n > l.Cells {
		return nil, &ParseError{Cause: TooManyCells, Message: fmt.Sprintf("it has %d cells, and the limit is %d", n, l.Cells)}
	}
	if nb.legacy == nil {
		nb.loadCells()
	}
	return nb, nil
}

func (nb *Notebook) readVersion() error {
	root := nb.doc.Root
	cells := root.Get("cells")
	major, stated := root.Get("nbformat").Int()
	nb.major = major
	nb.minor, _ = root.Get("nbformat_minor").Int()
	switch {
	case stated && (major < 2 || major > 4):
		return &ParseError{Cause: UnknownVersion, Message: fmt.Sprintf("it has format version %d; versions 2, 3 and 4 are known", major)}
	case cells.IsArray():
		nb.major = 4
	case cells != nil:
		return &ParseError{Cause: NotANotebook, Message: `its "cells" is not a list`}
	case root.Get("worksheets").IsArray() && major != 2:
		nb.major = 3
	case !stated:
		return &ParseError{Cause: NotANotebook, Message: `it is JSON, but has neither "cells" nor "nbformat"`}
	}
	return nil
}

func (l Limits) diagnose(text []byte, syntax *rawjson.SyntaxError) *ParseError {
	lineStart := bytes.LastIndexByte(text[:syntax.Offset], '\n') + 1
	e := &ParseError{
		Line:   bytes.Count(text[:lineStart], []byte{'\n'}) + 1,
		Column: utf8.RuneCount(text[lineStart:syntax.Offset]) + 1,
	}
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return &ParseError{Cause: Empty, Message: "the file is empty"}
	case startsWithAny(text, "\xff\xfe", "\xfe\xff", "{\x00", "\x00{"):
		return &ParseError{Cause: WrongEncoding, Message: "the file is in UTF-16, and notebooks are UTF-8"}
	case startsWithAny(text, "version https://git-lfs", "version https://hawser"):
		e.Cause, e.Message = LFSPointer, "the file is a Git LFS pointer, not the notebook itself"
	case startsWithAny(text[lineStart:], "<<<<<<<", "|||||||", "=======", ">>>>>>>"):
		e.Cause, e.Message = ConflictMarkers, "the file has merge conflict markers"
	case syntax.TooDeep:
		e.Cause, e.Message = TooDeep, fmt.Sprintf("its JSON is nested deeper than the limit of %d levels", l.Depth)
	case syntax.Truncated, len(bytes.Trim(text[syntax.Offset:], "\x00\r\n")) == 0:
		e.Cause, e.Message = Truncated, "the file is truncated: it ends in the middle of its JSON"
	default:
		e.Cause, e.Message = BadJSON, "the file is not valid JSON: "+syntax.Message
	}
	return e
}

func startsWithAny(text []byte, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if bytes.HasPrefix(text, []byte(prefix)) {
			return true
		}
	}
	return false
}
