package web

import (
	"encoding/json"
	"html/template"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/command/flows"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/output/htmlview"
)

// What the pages of flows and of runs share, with templates/_flow.html.

const (
	cellsPerPage = 100
	shownTokens  = 8000 // of one text
)

// A cellPage is a stretch of a long list.
type cellPage[T any] struct {
	Items              []T
	First, Last, Total int
	Previous, Next     string // addresses
}

func pageOfCells[T any](v *visit, all []T) cellPage[T] {
	number, _ := strconv.Atoi(v.field("page"))
	number = max(min(number, (len(all)+cellsPerPage-1)/cellsPerPage), 1)
	p := cellPage[T]{First: (number-1)*cellsPerPage + 1, Last: min(number*cellsPerPage, len(all)), Total: len(all)}
	p.Items = all[p.First-1 : p.Last]
	if number > 1 {
		p.Previous = v.here("page", strconv.Itoa(number-1)) + "#cells"
	}
	if p.Last < p.Total {
		p.Next = v.here("page", strconv.Itoa(number+1)) + "#cells"
	}
	return p
}

// here is this page's address with one value of its query changed.
func (v *visit) here(name, value string) string {
	query := v.r.URL.Query()
	query.Set(name, value)
	return (&url.URL{Path: v.r.URL.Path, RawQuery: query.Encode()}).String()
}

func graphOf(n *flows.Notebook) (*flow.Graph, error) {
	return flow.Parse(n.ID, definitionOf(n), 0)
}

func definitionOf(n *flows.Notebook) []byte { return flow.Encode(n.Whole()) }

// A setting is one key of a cell's config, or one thing that it read.
type setting struct {
	Name string
	HTML template.HTML
}

func settingsOf(values map[string]any) (settings []setting) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		s := setting{Name: name}
		if code, ok := values[name].(string); ok && name == "code" {
			language := "bash"
			if given := values["language"]; given == nil || given == "python" {
				language = "python"
			}
			s.HTML = htmlview.Code(language, code)
		} else {
			s.HTML = htmlview.Value(flow.Encode(values[name]))
		}
		settings = append(settings, s)
	}
	return settings
}

// configOf leaves out the cells inside, which are shown by themselves.
func configOf(n *flow.Node) []setting { return settingsOf(flow.Settings[map[string]any](n)) }

// outputOf shows a cell's output. The text of those that write for people is Markdown.
func outputOf(kind flow.Type, output json.RawMessage) template.HTML {
	if text, ok := flow.Value(output).(string); ok && (kind.IsContent() || kind.Asks()) {
		return htmlview.Markdown(textview.Clip(text, shownTokens, "; the download has it all"))
	}
	return htmlview.Value(output)
}

// A variableField is a variable in a form: text as it is, and any other value as JSON.
type variableField struct {
	ID, Name, Draft string
	IsText          bool
}

// Long reports whether it needs more than a line.
func (f variableField) Long() bool { return len(f.Draft) > 60 || strings.ContainsAny(f.Draft, "\r\n") }

func variableFields(form string, variables map[string]any) (fields []variableField) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		_, isText := variables[name].(string)
		fields = append(fields, variableField{form + "-var-" + url.QueryEscape(name), name, flow.Text(variables[name]), isText})
	}
	return fields
}

// edited returns a field of the form, if it was sent and is not what the form began with.
func (v *visit) edited(name, draft string) (string, bool) {
	return v.field(name), v.r.Form.Has(name) && v.field(name) != strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(draft)
}

// editedVariables leaves out those that were not touched, as what the form showed may have been redacted.
func (v *visit) editedVariables(shown map[string]any) (flows.Assignments, error) {
	changed := flows.Assignments{}
	for _, f := range variableFields("", shown) {
		if text, ok := v.edited("var."+f.Name, f.Draft); ok {
			value, err := editedValue(text, f.IsText)
			if err != nil {
				return nil, fault.New(fault.Usage, "the variable %s can't be %.80q", f.Name, text).Next("give JSON, such as %.80s", f.Draft)
			}
			changed[f.Name] = flow.Value(value)
		}
	}
	return changed, nil
}

// errNoButton answers a form that a key has sent, where only a button can say what is meant.
func errNoButton() error {
	return fault.New(fault.Usage, "nothing was sent, as no key gives this answer").Next("press the button that you mean")
}

// numberField reads a field that may be left empty.
func numberField[N int | float64](v *visit, name string) (*N, error) {
	text := strings.TrimSpace(v.field(name))
	if text == "" {
		return nil, nil
	}
	parsed, err := strconv.ParseFloat(text, 64)
	if err != nil || float64(N(parsed)) != parsed {
		return nil, fault.New(fault.Usage, "%s can't be %.80q", strings.ReplaceAll(name, "_", " "), text).Next("give a number, or leave it empty")
	}
	return new(N(parsed)), nil
}

func (v *visit) budgetFields() (b flows.Budgeting, err error) {
	if b.Budget, err = numberField[float64](v, "budget"); err == nil {
		b.BudgetTokens, err = numberField[int](v, "budget_tokens")
	}
	return b, err
}
