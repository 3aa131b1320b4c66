package htmlview

import (
	"html/template"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer/html"

	"github.com/nbkeel/nbkeel/notebook"
)

// Markdown renders text as Jupyter does, with its HTML sanitised.
func Markdown(text string) template.HTML { return markdown(text, nil, Options{}) }

var toHTML = sync.OnceValue(func() func(string) (string, error) {
	p := parser.New(parser.WithExtensions(extension.NewGFMParser()))
	r := html.New(html.WithUnsafe(), html.WithExtensions(extension.NewTaskListItemHTMLRenderer(), extension.NewStrikethroughHTMLRenderer(),
		extension.NewTableHTMLRenderer(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))))
	return func(text string) (string, error) {
		var out boundedBuffer
		source := []byte(text)
		err := r.Render(&out, source, p.Parse(source))
		return string(out.text), err
	}
})

func markdown(text string, attachments map[string]notebook.Bundle, options Options) template.HTML {
	if len(text) <= maxMarkup && !tangled(text) {
		s := &sanitiser{Options: options, attachments: attachments}
		if fragment, err := toHTML()(s.formulas.lift(text)); err == nil {
			if clean, ok := s.clean(fragment); ok {
				return trusted(`<section class="prose">`, clean, "</section>")
			}
		}
	}
	return trusted(remark("This is too large or too deeply nested to lay out, so here is its source."), string(Code("", text)))
}

// PictureAddresses returns where the pictures of a text are that Markdown's own syntax shows.
func PictureAddresses(text string) (addresses []string) {
	if len(text) > maxMarkup || tangled(text) {
		return nil
	}
	source := []byte(text)
	_ = ast.Walk(parser.New().Parse(source), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if picture, ok := node.(*ast.Image); ok && entering {
			addresses = append(addresses, picture.Destination.Value(source))
		}
		return ast.WalkContinue, nil
	})
	return addresses
}

// tangled reports whether a text has more marks than a person writes. On those, the work grows with the square of their number.
func tangled(text string) bool {
	marks, columns := 0, 0
	for mark := range strings.FieldsSeq("[ * _ ~ ` $ < @ www. :// \\begin") {
		marks += strings.Count(text, mark)
	}
	for line := range strings.Lines(text) {
		if len(line)-len(strings.TrimLeft(line, ">-+*. 0123456789\t")) > 1000 {
			return true
		}
		columns = max(columns, strings.Count(line, "|"))
	}
	return marks > 20_000 || (columns+2)*strings.Count(text, "\n") > 100_000 // a table's short rows are filled up
}

// A boundedBuffer stops a small text from growing without end, as one long address that is referred to often would.
type boundedBuffer struct{ text []byte }

func (b *boundedBuffer) Write(more []byte) (int, error) {
	if len(b.text)+len(more) > 2*maxMarkup {
		return 0, io.ErrShortBuffer
	}
	b.text = append(b.text, more...)
	return len(more), nil
}

// formulas are the TeX in a text, with its delimiters. Each is lifted out before Markdown can take its stars for emphasis.
type formulas []string

// A formula leaves its number between these characters, which Unicode promises never to assign.
const formulaStart, formulaEnd = "\ufdd0", "\ufdd1"

func (f *formulas) lift(text string) string {
	text = strings.ReplaceAll(text, formulaStart, "")
	var out strings.Builder
	for text != "" {
		n := formulaLength(text)
		if n > 0 && !isMoney(out.String(), text[:n], text[n:]) {
			out.WriteString(formulaStart + strconv.Itoa(len(*f)) + formulaEnd)
			*f = append(*f, text[:n])
		} else {
			n = literalLength(text)
			out.WriteString(text[:n])
		}
		text = text[n:]
	}
	return out.String()
}

// literalLength measures the code, the escape or the byte that starts a text.
func literalLength(text string) int {
	switch {
	case text[0] == '\\':
		return min(2, len(text))
	case text[0] == '`' || strings.HasPrefix(text, "~~~"):
		fence := text[:len(text)-len(strings.TrimLeft(text, text[:1]))]
		code, _, closed := strings.Cut(text[len(fence):], fence)
		if !closed || len(fence) < 3 && strings.Contains(code, "\n\n") {
			return len(fence)
		}
		return len(code) + 2*len(fence)
	}
	return 1
}

// formulaLength measures the formula that starts a text, if one does.
func formulaLength(text string) int {
	opening, closing := delimiters(text)
	if opening == "" {
		return 0
	}
	text = text[:min(len(text), maxFormula)]
	for i, braces := len(opening), 0; i < len(text); i++ {
		switch rest := text[i:]; {
		case rest[0] == '{':
			braces++
		case rest[0] == '}':
			braces--
		case rest[0] == closing[0] && strings.HasPrefix(rest, closing) && (braces <= 0 || closing != "$"):
			return i + len(closing)
		case rest[0] == '`' || closing == "$" && strings.HasPrefix(rest, "\n\n"):
			return 0
		case rest[0] == '\\':
			i++
		}
	}
	return 0
}

// isMoney reports whether the dollar sign that starts a formula belongs to an amount, as in "$5 and $10" or "5$ or 6$".
func isMoney(before, formula, after string) bool {
	if formula[0] != '$' || formula[1] == '$' {
		return false
	}
	inner := formula[1 : len(formula)-1]
	startsNumber := func(text string) bool {
		text = strings.TrimLeft(text, " .-")
		return text != "" && isDigit(text[0])
	}
	if !startsNumber(inner) && (before == "" || !isDigit(before[len(before)-1])) {
		return false
	}
	opensAnother := after != "" && strings.ContainsAny(inner[len(inner)-1:], " \n(") && (isLetter(after[0]) || after[0] == '\\')
	if opensAnother || after != "" && isDigit(after[0]) && startsNumber(inner) {
		return true
	}
	words := strings.Split(inner, " ")
	return !strings.ContainsAny(inner, `\^={`) && slices.ContainsFunc(words[:len(words)-1], func(word string) bool { // the last may be the dx of $2 dx$
		word = strings.Trim(word, "(),.")
		return utf8.RuneCountInString(word) > 1 && !strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLetter(r) })
	})
}

func delimiters(text string) (opening, closing string) {
	if text[0] != '$' && text[0] != '\\' {
		return "", ""
	}
	for _, pair := range [][2]string{{"$$", "$$"}, {"$", "$"}, {`\\(`, `\\)`}, {`\\[`, `\\]`}} {
		if strings.HasPrefix(text, pair[0]) {
			return pair[0], pair[1]
		}
	}
	if rest, ok := strings.CutPrefix(text[:min(len(text), 30)], `\begin{`); ok {
		if name, _, ok := strings.Cut(rest, "}"); ok {
			return `\begin{` + name + "}", `\end{` + name + "}"
		}
	}
	return "", ""
}

// restore puts the formulas back as they were written.
func (f formulas) restore(text string) string {
	return f.replace(text, func(source string) string { return source })
}

// set escapes a text, and typesets its formulas.
func (f formulas) set(text string) string { return f.replace(escape(text), typeset) }

// replace uses each formula up, as character references could name one any number of times.
func (f formulas) replace(text string, with func(string) string) string {
	parts := strings.Split(text, formulaStart)
	for i, part := range parts[1:] {
		number, rest, _ := strings.Cut(part, formulaEnd)
		if n, err := strconv.Atoi(number); err == nil && n >= 0 && n < len(f) && f[n] != "" {
			parts[i+1], f[n] = with(f[n])+rest, ""
		}
	}
	return strings.Join(parts, "")
}
