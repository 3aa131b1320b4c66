package read

import (
	"context"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/nbkeel/nbkeel/internal/base/ansi"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/output/digest"
	"github.com/nbkeel/nbkeel/notebook"
)

// SearchInput is the input of search.
type SearchInput struct {
	Pattern    string    `json:"pattern" arg:"PATTERN" help:"a regular expression, or the very text to find"`
	Paths      []op.Path `json:"paths,omitempty" arg:"PATH" help:"notebooks and folders (default: the working folder)" tool:"or several (default: all)"`
	Path       op.Path   `json:"path,omitempty" flag:"-" help:"one notebook or folder"`
	In         string    `json:"in,omitempty" enum:"source,output" help:"search only sources or only outputs"`
	Fixed      bool      `json:"fixed,omitempty" short:"F" help:"never take the pattern for a regular expression"`
	IgnoreCase bool      `json:"ignore_case,omitempty" short:"i" help:"match upper and lower case alike"`
	op.Paging
}

// Matches is the result of search.
type Matches struct {
	Notebooks int      `json:"notebooks"`
	Matches   []Match  `json:"matches"`
	Skipped   []string `json:"skipped,omitempty"` // why each notebook that could not be read was left out
}

// A Match is one line that has the pattern.
type Match struct {
	Path  string          `json:"path"`
	Index int             `json:"index"`
	ID    string          `json:"id"`
	In    string          `json:"in"`
	State freshness.State `json:"state"`
	Line  int             `json:"line"`
	Text  string          `json:"text"`
}

func searchOp() *op.Op {
	return op.Define(op.Spec{
		Name: "search", Topic: op.Reading, Effect: op.Read, Right: op.RightRead,
		Summary:  "Find text in the sources and outputs of notebooks",
		Help:     "A line matches if it fits the pattern as a regular expression, or holds it as plain text.",
		Examples: "nbkeel search 'read_csv|read_parquet'\nnbkeel search KeyError reports/ --in output",
	}, search)
}

func (in *SearchInput) compile() *regexp.Regexp {
	pattern := regexp.QuoteMeta(in.Pattern)
	if _, err := regexp.Compile(in.Pattern); err == nil && !in.Fixed && pattern != in.Pattern {
		pattern += "|(?:" + in.Pattern + ")"
	}
	if in.IgnoreCase {
		pattern = "(?i)" + pattern
	}
	compiled, _ := regexp.Compile(pattern)
	return compiled
}

func search(ctx context.Context, call *op.Call, in *SearchInput) (*Matches, error) {
	pattern := in.compile()
	if pattern == nil {
		return nil, fault.New(fault.Usage, "the pattern %q can't be searched for", in.Pattern).Next("give UTF-8 text or an RE2 regular expression")
	}
	if in.Path != "" {
		in.Paths = append(in.Paths, in.Path)
	}
	paths, err := call.Notebooks(in.Paths)
	if err != nil {
		return nil, err
	}
	result := &Matches{Matches: []Match{}}
	for _, path := range paths {
		doc, err := call.Open(op.Path(path))
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case err != nil && (len(paths) == 1 || fault.Is(err, fault.BadSettings)):
			return nil, err
		case err != nil:
			result.Skipped = append(result.Skipped, err.Error())
		default:
			result.Notebooks++
			result.Matches = append(result.Matches, searchDocument(doc, pattern, in.In)...)
		}
	}
	return result, nil
}

func searchDocument(doc *document.Document, pattern *regexp.Regexp, only string) (matches []Match) {
	look := func(c *notebook.Cell, in, text string) {
		number := 0
		for line := range strings.Lines(text) {
			number++
			line = strings.TrimRight(line, "\r\n")
			if at := pattern.FindStringIndex(line); at != nil {
				matches = append(matches, Match{Path: doc.Name, Index: c.Index(), ID: c.ID(), In: in, Line: number, Text: around(line, at[0])})
			}
		}
	}
	for _, c := range doc.Cells() {
		if only != "output" {
			look(c, "source", digest.HideBase64(c.Source()))
		}
		if only != "source" {
			var text strings.Builder
			for _, o := range digest.Merge(c.Outputs()) {
				if shown := digest.Of(o).Text; shown != "" {
					text.WriteString(strings.TrimSuffix(shown, "\n") + "\n")
				}
			}
			look(c, "output", text.String())
		}
	}
	if len(matches) > 0 {
		verdicts := doc.Judge()
		for i := range matches {
			matches[i].State = verdicts[matches[i].Index].State
		}
	}
	return matches
}

// around shortens a long line to the part near an offset.
func around(line string, at int) string {
	const width = 160
	if len(line) > width && at > width/2 {
		for at -= width / 4; at > 0 && !utf8.RuneStart(line[at]); {
			at--
		}
		line = "… " + line[at:]
	}
	return textview.Shorten(ansi.Plain(line), width)
}

// Render implements op.Result.
func (m *Matches) Render(p *textview.Page) {
	path := ""
	for _, match := range m.Matches {
		if match.Path != path {
			path = match.Path
			p.Text(path)
		}
		where := match.In
		if where == "output" {
			where = string(match.State) + " output"
		}
		p.Line("  %s %s, line %d: %s", textview.Cell(match.Index, match.ID), where, match.Line, match.Text)
	}
	if len(m.Matches) == 0 {
		p.Line("no match in %s", textview.Count(m.Notebooks, "notebook"))
	}
	for _, why := range m.Skipped {
		p.Line("skipped %s", why)
	}
}
