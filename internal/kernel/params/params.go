// Package params sets a notebook's parameters as papermill does: in a cell tagged
// injected-parameters, after the cell tagged parameters.
package params

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness/pysource"
	"github.com/nbkeel/nbkeel/notebook"
)

const (
	defaultsTag = "parameters"
	injectedTag = "injected-parameters"
)

// Flags are embedded in the input of each operation that takes parameters.
type Flags struct {
	Documents  []string `json:"params,omitempty" flag:"yaml" file:"params" help:"parameters as YAML or JSON, whose values may be lists and mappings" tool:"each is YAML or JSON"`
	Parameters []string `json:"parameters,omitempty" flag:"parameter" short:"p" help:"NAME=VALUE or NAME VALUE, set after the cell tagged parameters; numbers, True, False and None keep their types" tool:"each is NAME=VALUE, as in papermill"`
	Strings    []string `json:"raw_parameters,omitempty" flag:"raw" short:"r" help:"NAME=VALUE, where the value is always text" tool:"the same, always as text"`
}

// Any reports whether a parameter was given.
func (f Flags) Any() bool { return len(f.Documents)+len(f.Parameters)+len(f.Strings) > 0 }

// A parameter has its value as code.
type parameter struct{ name, literal string }

// parameters has each name once, with the value that was given last.
func (f Flags) parameters(language string) (all []parameter, err error) {
	d, err := dialectOf(language)
	if err != nil {
		return nil, err
	}
	var given []parameter
	for _, text := range f.Documents {
		found, err := d.readYAML(text)
		if err != nil {
			return nil, err
		}
		given = append(given, found...)
	}
	for i, pair := range slices.Concat(f.Parameters, f.Strings) {
		name, value, found := strings.Cut(pair, "=")
		if !found {
			return nil, fault.New(fault.Usage, "%q is not a parameter", pair).Next("write NAME=VALUE, where NAME is a variable's name")
		}
		literal := d.quote(value)
		if i < len(f.Parameters) {
			literal = d.literal(value)
		}
		given = append(given, parameter{name, literal})
	}
	identifier := regexp.MustCompile(`^[\pL_][\pL\pN_.]*$`)
	for _, p := range given {
		if !identifier.MatchString(p.name) || strings.Contains(p.name, ".") && language != "r" && language != asJSON ||
			pysource.IsPython(language) && !pysource.IsIdentifier(p.name) {
			return nil, fault.New(fault.Usage, "%q is not a parameter", p.name).Next("write NAME=VALUE, where NAME is a variable's name")
		}
		if at := slices.IndexFunc(all, func(earlier parameter) bool { return earlier.name == p.name }); at >= 0 {
			all[at] = p
		} else {
			all = append(all, p)
		}
	}
	return all, nil
}

// Values returns the parameters as JSON. A value that JSON has no form for, such as nan, is given as text.
func (f Flags) Values() map[string]any {
	all, _ := f.parameters(asJSON) // Inject has refused what is wrong
	values := map[string]any{}
	for _, p := range all {
		number, err := strconv.ParseFloat(p.literal, 64)
		switch {
		case json.Valid([]byte(p.literal)):
			values[p.name] = json.RawMessage(p.literal)
		case err == nil && !math.IsNaN(number) && !math.IsInf(number, 0):
			values[p.name] = number
		default:
			values[p.name] = p.literal
		}
	}
	return values
}

func (f Flags) source(language string) (source string, all []parameter, err error) {
	if all, err = f.parameters(language); err != nil {
		return "", nil, err
	}
	d, _ := dialectOf(language)
	source = "# Parameters\n"
	for _, p := range all {
		source += p.name + d.assign + p.literal + "\n"
	}
	return source, all, nil
}

// Inject puts the parameters into the notebook. It returns their cell, and warnings.
func (f Flags) Inject(doc *document.Document) (cell *notebook.Cell, warnings []string, err error) {
	source, all, err := f.source(doc.Language())
	if err != nil {
		return nil, nil, err
	}
	defaults, cell := tagged(doc, defaultsTag), tagged(doc, injectedTag)
	warnings = append(check(all, defaults), hiddenNotes(all, doc.Getenv)...)
	if cell != nil {
		doc.Stamps.BeforeEdit(cell)
		return cell, warnings, cell.SetSource(source)
	}
	at := 0
	if defaults != nil {
		at = defaults.Index() + 1
	}
	if cell, err = doc.Insert(at, notebook.Code, source); err != nil {
		return nil, nil, err
	}
	doc.Stamps.Keep(cell)
	return cell, warnings, cell.SetMetadata("tags", []byte(`["`+injectedTag+`"]`))
}

func check(all []parameter, defaults *notebook.Cell) (warnings []string) {
	if defaults == nil {
		return []string{"no cell is tagged parameters, so they are set at the top, where a later cell may overwrite them"}
	}
	for _, p := range all {
		if !regexp.MustCompile(`(^|[^\pL\pN_])` + regexp.QuoteMeta(p.name) + `($|[^\pL\pN_])`).MatchString(defaults.Source()) {
			warnings = append(warnings, fmt.Sprintf("the cell tagged parameters does not mention %s", p.name))
		}
	}
	return warnings
}

func tagged(doc *document.Document, tag string) *notebook.Cell {
	for _, c := range doc.Cells() {
		if c.Type() == notebook.Code && c.HasTag(tag) {
			return c
		}
	}
	return nil
}
