package htmlview

import (
	"html"
	"html/template"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/ansi"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/textview"
)

// What is over these limits is cut, and the page says so.
const (
	maxMarkup = 2 << 20   // bytes of HTML or Markdown
	maxSource = 512 << 10 // bytes of code, a diff or JSON
	maxLine   = 2000      // bytes in a line of output
	keptLines = 200       // at each end of an output
)

func escape(text string) string { return html.EscapeString(strings.ToValidUTF8(text, "\ufffd")) }

// trusted joins markup that this package has written, and in which all other text is escaped.
func trusted(parts ...string) template.HTML {
	return template.HTML(strings.Join(parts, "")) //nolint:gosec // see above
}

func remark(text string) string { return `<p class="remark">` + escape(text) + "</p>" }

// head returns the first bytes of a text, and a remark on the rest if there is any.
func head(text string, n int) (kept, cut string) {
	if len(text) <= n {
		return text, ""
	}
	return text[:n], remark(textview.Bytes(len(text)-n) + " more is not shown.")
}

// Terminal shows text as a terminal would, in colour, and without the middle of what is long.
func Terminal(text string) template.HTML { return trusted(terminal("", text)) }

func terminal(class, text string) string {
	var out strings.Builder
	var p pen
	text, _ = Clip(text, math.MaxInt, nil)
	for line := range strings.SplitSeq(strings.TrimRight(text, "\r\n"), "\n") {
		out.WriteString(p.line(strings.TrimRight(line, "\r")) + "\n")
	}
	return `<pre class="` + strings.TrimSpace("terminal "+class) + "\">\n" + out.String() + "</pre>"
}

// Clip cuts the middle out of a terminal's text, and the ends off its long lines, until about so many bytes are left. It says
// there how much is missing. A page shows all of the result, so those counts stay true.
func Clip(text string, size int, secrets *secret.Set) (kept string, clipped bool) {
	shorten := func(line string) string {
		if len(line) > maxLine { // what is cut loses its colours
			line = secrets.Redact(ansi.Plain(strings.TrimRight(line, "\r")))
		}
		if room := maxLine - 50; len(line) > maxLine {
			line, clipped = strings.ToValidUTF8(line[:room], "")+faint(" … "+textview.Bytes(len(line)-room)+" more"), true
		}
		size -= len(line)
		return line
	}
	rest := strings.TrimRight(text, "\r\n")
	left := strings.Count(rest, "\n") + 1
	var first, last []string
	for ; left > 1 && len(first) < keptLines && size > 0; left -= 2 {
		line, after, _ := strings.Cut(rest, "\n")
		at := strings.LastIndexByte(after, '\n')
		first, last, rest = append(first, shorten(line)), append(last, shorten(after[at+1:])), after[:max(at, 0)]
	}
	if left == 1 {
		first = append(first, shorten(rest))
	} else if left > 1 {
		first, clipped = append(first, faint("… "+textview.Count(left, "line")+" not shown …")), true
	}
	slices.Reverse(last)
	return strings.Join(append(first, last...), "\n") + text[len(strings.TrimRight(text, "\r\n")):], clipped
}

func faint(text string) string { return "\x1b[0;2m" + text + "\x1b[0m" }

// A pen is the state that a terminal's escape sequences set.
type pen struct {
	colour              string
	bold, faint, marked bool
}

func (p *pen) line(text string) string {
	if strings.ContainsAny(text, "\r\b") { // what is overwritten loses its colours
		*p, text = pen{}, ansi.Plain(text)
	}
	var out strings.Builder
	for i, part := range strings.Split(text, "\x1b") {
		if i > 0 {
			shown := ansi.StripANSI("\x1b" + part)
			if codes, ok := strings.CutSuffix(part[:len(part)-len(shown)], "m"); ok && strings.HasPrefix(codes, "[") {
				p.set(strings.Split(codes[1:], ";"))
			}
			part = shown
		}
		out.WriteString(span(p.class(), part))
	}
	return out.String()
}

func span(class, text string) string {
	if class == "" || text == "" {
		return escape(text)
	}
	return `<span class="` + class + `">` + escape(text) + "</span>"
}

func (p *pen) class() string {
	class := p.colour
	if p.bold {
		class += " t-bold"
	}
	if p.faint {
		class += " t-faint"
	}
	if p.marked {
		class += " t-marked"
	}
	return strings.TrimSpace(class)
}

// set applies the codes of one sequence. Every colour becomes one of six that can be read in both themes.
func (p *pen) set(codes []string) {
	next := func() (n int) {
		if len(codes) > 0 {
			n, _ = strconv.Atoi(codes[0])
			codes = codes[1:]
		}
		return n
	}
	for len(codes) > 0 {
		switch code := next(); {
		case code == 0:
			*p = pen{}
		case code == 1 || code == 2 || code == 22:
			p.bold, p.faint = code == 1, code == 2
		case code == 38:
			p.colour = hue(extendedColour(next))
		case code == 48:
			extendedColour(next)
			p.marked = true
		case code/10 == 3 || code/10 == 9:
			p.colour = hue(code % 10)
		case code/10 == 4 || code/10 == 10:
			p.marked = code != 49
		}
	}
}

// extendedColour reads a colour out of 256, or of 24 bits, and returns the nearest of the basic eight.
func extendedColour(next func() int) (basic int) {
	var channels [3]int
	if next() == 2 {
		channels = [3]int{next(), next(), next()}
	} else if n := next(); n < 16 {
		return n % 8
	} else if n -= 16; n < 216 {
		channels = [3]int{n / 36, n / 6 % 6, n % 6}
	}
	for i, level := range channels {
		if 3*level > 2*max(channels[0], channels[1], channels[2]) {
			basic |= 1 << i
		}
	}
	return basic
}

func hue(basic int) string {
	if basic < 1 || basic > 6 {
		return ""
	}
	return [...]string{"t-red", "t-green", "t-yellow", "t-blue", "t-magenta", "t-cyan"}[basic-1]
}
