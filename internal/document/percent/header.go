package percent

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/notebook"
)

// A header is what stands above the cells: a #! line, a coding line, and YAML between two lines "# ---".
type header struct {
	lines      []line
	start, end int // of the lines between the dashes; both 0 if there are none

	hasSettings bool // under the key jupyter, from which the rest comes
	format      string
	bareMagics  bool
	kernel      notebook.Kernelspec
}

var coding = lazyregexp.Regexp(`^\s*#.*coding[:=]\s*[\w.-]`)

func isDashes(text string) bool { return strings.TrimRight(text, " \t") == "---" }

func readHeader(lines []line) (h header, err error) {
	top := 0
	if len(lines) > 0 && strings.HasPrefix(lines[0].text, "#!") {
		top++
	}
	if len(lines) > top && coding().MatchString(lines[top].text) {
		top++
	}
	var dashes []int
	for i := top; i < len(lines) && len(dashes) < 2 && strings.HasPrefix(lines[i].text, "#"); i++ {
		if text := uncomment(lines[i].text); isDashes(text) {
			dashes = append(dashes, i)
		} else if len(dashes) == 0 && !isBlank(text) {
			break
		}
	}
	if len(dashes) < 2 {
		return header{lines: lines[:top]}, nil
	}
	h = header{start: dashes[0] + 1, end: dashes[1], lines: lines[:dashes[1]+1]}
	if len(lines) > len(h.lines) && isBlank(uncomment(lines[len(h.lines)].text)) {
		h.lines = lines[:len(h.lines)+1]
	}
	return h, h.readSettings()
}

// block returns where the entry is that starts with this text, indent and all, among the lines between the dashes.
func (h *header) block(key string, from, to int) (start, end int) {
	at := slices.IndexFunc(h.lines[from:to], func(l line) bool { return strings.TrimRight(uncomment(l.text), " \t") == key })
	if at < 0 {
		return to, to
	}
	start = from + at
	deeper := key[:len(key)-len(strings.TrimLeft(key, " "))] + " "
	for end = start + 1; end < to; end++ {
		if text := uncomment(h.lines[end].text); text != "" && !strings.HasPrefix(text, deeper) {
			break
		}
	}
	return start, end
}

func (h *header) settings() (start, end int) { return h.block("jupyter:", h.start, h.end) }

func uncommented(lines []line) string {
	var text strings.Builder
	for _, l := range lines {
		text.WriteString(uncomment(l.text) + "\n")
	}
	return text.String()
}

// kernelYAML has its fields in jupytext's order.
type kernelYAML struct {
	DisplayName string `yaml:"display_name"`
	Language    string `yaml:"language,omitempty"`
	Name        string `yaml:"name"`
}

func (h *header) readSettings() error {
	start, end := h.settings()
	var all struct {
		Jupyter struct {
			Kernelspec kernelYAML
			Jupytext   struct {
				CommentMagics *bool `yaml:"comment_magics"`
				Text          struct {
					Format string `yaml:"format_name"`
				} `yaml:"text_representation"`
			}
		}
	}
	if err := yaml.Unmarshal([]byte(strings.Repeat("\n", start)+uncommented(h.lines[start:end])), &all); err != nil {
		return fmt.Errorf("its header can't be read: %s", strings.Join(strings.Fields(strings.TrimPrefix(err.Error(), "yaml: ")), " "))
	}
	own, kernel := all.Jupyter.Jupytext, all.Jupyter.Kernelspec
	h.hasSettings, h.format = end > start, own.Text.Format
	if h.bareMagics = h.format == "hydrogen"; own.CommentMagics != nil {
		h.bareMagics = !*own.CommentMagics
	}
	if kernel.Name != "" {
		h.kernel = notebook.Kernelspec{Name: kernel.Name, DisplayName: cmp.Or(kernel.DisplayName, kernel.Name), Language: kernel.Language}
	}
	return nil
}

// cells has one cell if there is more between the dashes than the settings.
func (h *header) cells() []Cell {
	start, end := h.settings()
	if rest := uncommented(slices.Concat(h.lines[h.start:start], h.lines[end:h.end])); rest != "" {
		return []Cell{{Type: notebook.Raw, Source: "---\n" + rest + "---"}}
	}
	return nil
}

func (h header) replace(start, end int, texts []string, newline string) header {
	lines := make([]line, len(texts))
	for i, text := range texts {
		lines[i] = line{comment(text), newline}
	}
	h.lines, h.end = slices.Concat(h.lines[:start], lines, h.lines[end:]), h.end+len(lines)-(end-start)
	return h
}

// withFront returns the header with other lines beside the settings.
func (h header) withFront(texts []string, newline string) header {
	start, end := h.settings()
	return h.replace(end, h.end, nil, newline).replace(h.start, start, texts, newline)
}

// withKernel returns the header with another kernel, if it names one in the way that jupytext does.
func (h header) withKernel(kernel notebook.Kernelspec, newline string) header {
	from, to := h.settings()
	start, end := h.block("  kernelspec:", from, to)
	if start == end || kernel.Name == "" || sameKernel(kernel, h.kernel) {
		return h
	}
	text, _ := yaml.Marshal(kernelYAML{kernel.DisplayName, kernel.Language, kernel.Name})
	var texts []string
	for _, l := range splitLines(string(text)) {
		texts = append(texts, "    "+l.text)
	}
	return h.replace(start+1, end, texts, newline)
}

// sameKernel leaves out the name for display, which differs from one machine to the next.
func sameKernel(a, b notebook.Kernelspec) bool { return a.Name == b.Name && a.Language == b.Language }
