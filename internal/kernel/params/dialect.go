package params

import (
	"regexp"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/freshness/pysource"
)

// A nesting is how a language writes a list or a mapping. It has no opening if it can't.
type nesting struct{ opening, between, closing, afterKey string }

// A dialect is how a language writes assignments.
type dialect struct {
	assign, yes, no, none, nan, inf string
	quote                           func(string) string
	list, mapping                   nesting
}

// asJSON is the language of the record in a copy's metadata.
const asJSON = "\x00json"

func dialectOf(language string) (dialect, error) {
	quote := func(text string) string { return string(rawjson.Style{}.Quote(text)) }
	switch {
	case language == asJSON:
		return dialect{"", "true", "false", "null", "nan", "inf", quote, nesting{"[", ",", "]", ""}, nesting{"{", ",", "}", ":"}}, nil
	case pysource.IsPython(language):
		return dialect{" = ", "True", "False", "None", "float('nan')", "float('inf')", quote,
			nesting{"[", ", ", "]", ""}, nesting{"{", ", ", "}", ": "}}, nil
	case language == "r":
		return dialect{" = ", "TRUE", "FALSE", "NULL", "NaN", "Inf", quote, nesting{"list(", ", ", ")", ""}, nesting{"list(", ", ", ")", " = "}}, nil
	case language == "julia":
		return dialect{" = ", "true", "false", "nothing", "NaN", "Inf", func(text string) string { return strings.ReplaceAll(quote(text), "$", `\$`) },
			nesting{"[", ", ", "]", ""}, nesting{"Dict(", ", ", ")", " => "}}, nil
	case language == "bash":
		return dialect{"=", "true", "false", "''", "nan", "inf", textview.Word, nesting{"(", " ", ")", ""}, nesting{}}, nil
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
