// Package params sets a notebook's parameters as papermill does: in a cell tagged
// injected-parameters, after the cell tagged parameters.
package params

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/base/textview"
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
	Parameters []string `json:"parameters,omitempty" flag:"parameter" short:"p" help:"NAME=VALUE, set after the cell tagged parameters; numbers, True, False and None keep their types" tool:"each is NAME=VALUE, as in papermill"`
	Strings    []string `json:"raw_parameters,omitempty" flag:"raw" short:"r" help:"NAME=VALUE, where the value is always text" tool:"the same, always as text"`
}

// Any reports whether a parameter was given.
func (f Flags) Any() bool { return len(f.Parameters)+len(f.Strings) > 0 }

// A dialect is how a language writes assignments.
type dialect struct {
	assign, yes, no, none, nan, inf string
	quote                           func(string) string
}

func dialectOf(language string) (dialect, error) {
	quote := func(text string) string { return string(rawjson.Style{}.Quote(text)) }
	switch {
	case pysource.IsPython(language):
		return dialect{" = ", "True", "False", "None", "float('nan')", "float('inf')", quote}, nil
	case language == "r":
		return dialect{" = ", "TRUE", "FALSE", "NULL", "NaN", "Inf", quote}, nil
	case language == "julia":
		return dialect{" = ", "true", "false", "nothing", "NaN", "Inf", func(text string) string { return strings.ReplaceAll(quote(text), "$", `\$`) }}, nil
	case language == "bash":
		return dialect{"=", "true", "false", "''", "nan", "inf", textview.Word}, nil
	}
	return dialect{}, fault.New(fault.Usage, "parameters can't be written in %s", language).
		Next("edit the cell instead; Python, R, Julia and bash take parameters")
}

func (d dialect) literal(value string) string {
	words := map[string]string{"True": d.yes, "False": d.no, "None": d.none, "nan": d.nan, "inf": d.inf, "-inf": "-" + d.inf}
	if word, ok := words[value]; ok {
		return word
	}
	if parts := regexp.MustCompile(`^([+-]?)0*(\d+)$`).FindStringSubmatch(value); parts != nil {
		return parts[1] + parts[2]
	}
	if regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`).MatchString(value) {
		return value
	}
	return d.quote(value)
}

func (f Flags) source(language string) (string, error) {
	d, err := dialectOf(language)
	if err != nil {
		return "", err
	}
	source, identifier := "# Parameters\n", regexp.MustCompile(`^[\pL_][\pL\pN_.]*$`)
	for i, pair := range slices.Concat(f.Parameters, f.Strings) {
		name, value, found := strings.Cut(pair, "=")
		if !found || !identifier.MatchString(name) || strings.Contains(name, ".") && language != "r" {
			return "", fault.New(fault.Usage, "%q is not a parameter", pair).Next("write NAME=VALUE, where NAME is a variable's name")
		}
		literal := d.quote(value)
		if i < len(f.Parameters) {
			literal = d.literal(value)
		}
		source += name + d.assign + literal + "\n"
	}
	return source, nil
}

// Inject puts the parameters into the notebook. It returns their cell, and warnings.
func (f Flags) Inject(doc *document.Document) (cell *notebook.Cell, warnings []string, err error) {
	source, err := f.source(doc.Language())
	if err != nil {
		return nil, nil, err
	}
	defaults, cell := tagged(doc, defaultsTag), tagged(doc, injectedTag)
	warnings = append(f.check(defaults), f.hiddenNotes(doc.Getenv)...)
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

func (f Flags) check(defaults *notebook.Cell) (warnings []string) {
	if defaults == nil {
		return []string{"no cell is tagged parameters, so they are set at the top, where a later cell may overwrite them"}
	}
	for _, pair := range slices.Concat(f.Parameters, f.Strings) {
		name, _, _ := strings.Cut(pair, "=")
		if !regexp.MustCompile(`(^|[^\pL\pN_])` + regexp.QuoteMeta(name) + `($|[^\pL\pN_])`).MatchString(defaults.Source()) {
			warnings = append(warnings, fmt.Sprintf("the cell tagged parameters does not mention %s", name))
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
