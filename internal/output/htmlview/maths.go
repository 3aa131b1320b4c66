package htmlview

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// TeX becomes MathML, which needs no script or fonts.

const (
	maxFormula = 8000 // bytes
	maxNesting = 60
)

// typeset turns a formula, with its delimiters, into MathML. One that it doesn't understand is shown as its source.
func typeset(source string) string {
	opening, closing := delimiters(source)
	t := &tex{rest: source}
	if !strings.HasPrefix(opening, `\begin`) {
		t.rest = source[len(opening) : len(source)-len(closing)]
	}
	body := t.table("", "")
	if t.failed {
		return "<code>" + escape(source) + "</code>"
	}
	if opening == "$" || opening == `\\(` {
		return "<math>" + body + "</math>"
	}
	return `<math display="block">` + body + "</math>"
}

// A tex reads the maths of TeX and amsmath. Each of its methods returns one element of MathML.
type tex struct {
	rest   string
	font   string
	depth  int
	failed bool
}

func (t *tex) fail() string {
	t.rest, t.failed = "", true
	return ""
}

// peek returns the next command or character, or "" at the end.
func (t *tex) peek() string {
	for t.rest = strings.TrimLeftFunc(t.rest, unicode.IsSpace); strings.HasPrefix(t.rest, "%"); {
		t.rest = strings.TrimLeftFunc(t.rest[run(t.rest, func(c byte) bool { return c != '\n' }):], unicode.IsSpace)
	}
	name, command := strings.CutPrefix(t.rest, `\`)
	_, n := utf8.DecodeRuneInString(name)
	if command {
		n = 1 + max(n, run(name, isASCIILetter))
	}
	return t.rest[:n]
}

func (t *tex) next() string {
	token := t.peek()
	t.rest = t.rest[len(token):]
	return token
}

func (t *tex) accept(token string) bool { return t.peek() == token && t.next() == token }

func (t *tex) expect(token string) {
	if !t.accept(token) {
		t.fail()
	}
}

// verbatim reads an argument as text.
func (t *tex) verbatim() string {
	if !t.accept("{") {
		return t.next()
	}
	for i, depth := 0, 1; i < len(t.rest); i++ {
		switch t.rest[i] {
		case '\\':
			i++
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				text := t.rest[:i]
				t.rest = t.rest[i+1:]
				return text
			}
		}
	}
	return t.fail()
}

func tag(name, attributes string, children ...string) string {
	return "<" + strings.TrimSpace(name+" "+attributes) + ">" + strings.Join(children, "") + "</" + name + ">"
}

// table reads rows and columns up to a token. A single entry needs no table.
func (t *tex) table(end, attributes string) string {
	var rows, cells []string
	for {
		entry := t.row("")
		cells = append(cells, tag("mtd", "", entry))
		token := t.next()
		switch {
		case token == "&":
			continue
		case token == `\\` || token == `\cr`:
			if strings.HasPrefix(t.rest, "[") && len(t.rest) > 1 && isDigit(t.rest[1]) { // the space to leave
				_, t.rest, _ = strings.Cut(t.rest, "]")
			}
		case token != end:
			return t.fail()
		case len(rows) == 0 && len(cells) == 1:
			return entry
		}
		rows, cells = append(rows, tag("mtr", "", cells...)), nil
		if token == end || t.accept(end) {
			return tag("mtable", cmp.Or(attributes, `displaystyle="true"`), rows...)
		}
	}
}

// row reads up to whatever ends a group, or the token given.
func (t *tex) row(end string) string {
	defer func(font string) { t.font = font }(t.font)
	var items []string
	for token := t.peek(); token != end && token != "" && !among(` } & \\ \cr \end \right `, token); token = t.peek() {
		switch {
		case t.accept(`\over`):
			return tag("mfrac", "", tag("mrow", "", items...), t.rowWithin(end))
		case t.accept(`\choose`):
			return binomial(tag("mrow", "", items...), t.rowWithin(end))
		case t.accept(`\displaystyle`):
			items = append(items, tag("mstyle", `displaystyle="true"`, t.rowWithin(end)))
		case among(` \bf \rm \it \cal \tt \sf `, token):
			t.font = t.next()[1:]
		default:
			items = append(items, t.scripted())
		}
	}
	return tag("mrow", "", items...)
}

func (t *tex) rowWithin(end string) string { return t.nested(func() string { return t.row(end) }) }

func (t *tex) nested(read func() string) string {
	if t.depth++; t.depth > maxNesting {
		return t.fail()
	}
	defer func() { t.depth-- }()
	return read()
}

func (t *tex) scripted() string {
	token, base := t.peek(), "<mrow></mrow>"
	limits := among(withLimits, token)
	if token != "_" && token != "^" {
		base = t.nested(t.number)
	}
	var below, above string
	for more := true; more; {
		switch {
		case t.accept(`\limits`):
			limits = true
		case t.accept(`\nolimits`):
			limits = false
		case t.accept("_"):
			below += t.argument()
		case t.accept("^"):
			above += t.argument()
		case t.accept("'"):
			above += `<mo lspace="0" rspace="0">′</mo>`
		default:
			more = false
		}
	}
	if base = attach(base, below, above, limits); token[0] == '\\' && among(functions, token[1:]) && t.peek() != "(" && t.peek() != `\left` {
		base += space(3)
	}
	return base
}

func attach(base, below, above string, limits bool) string {
	names := [...]string{"msub", "msup", "msubsup"}
	if limits {
		names = [...]string{"munder", "mover", "munderover"}
	}
	switch {
	case below == "" && above == "":
		return base
	case above == "":
		return tag(names[0], "", base, tag("mrow", "", below))
	case below == "":
		return tag(names[1], "", base, tag("mrow", "", above))
	}
	return tag(names[2], "", base, tag("mrow", "", below), tag("mrow", "", above))
}

// number reads all of a number's digits, where an argument takes only one.
func (t *tex) number() string {
	n := run(t.rest, func(c byte) bool { return isDigit(c) || c == '.' })
	if n == 0 || !isDigit(t.rest[0]) {
		return t.atom()
	}
	digits := t.rest[:n]
	t.rest = t.rest[n:]
	return tag("mn", "", styled(digits, t.font))
}

func (t *tex) argument() string { return t.nested(t.atom) }

func (t *tex) atom() string {
	switch token := t.next(); {
	case token == "" || among(" } & _ ^ ", token):
		return t.fail()
	case token == "{":
		return t.table("}", "")
	case token == "~":
		return space(5)
	case token[0] == '\\':
		return t.command(token[1:])
	default:
		return t.character(strings.NewReplacer("-", "−", "*", "∗").Replace(token))
	}
}

func (t *tex) character(c string) string {
	r, _ := utf8.DecodeRuneInString(c)
	switch {
	case unicode.IsDigit(r):
		return tag("mn", "", styled(c, t.font))
	case unicode.IsLetter(r) && t.font == "rm", unicode.Is(unicode.Greek, r) && unicode.IsUpper(r), strings.ContainsRune("∞∂∇∅.!/", r):
		return tag("mi", `mathvariant="normal"`, styled(c, t.font))
	case unicode.IsLetter(r):
		return tag("mi", "", styled(c, t.font))
	case strings.ContainsRune("()[]{}|‖⟨⟩⌊⌋⌈⌉", r):
		return tag("mo", `stretchy="false" lspace="0" rspace="0"`, c)
	}
	return tag("mo", "", escape(c))
}

// space takes eighteenths of an em, as TeX does.
func space(mu int) string { return tag("mspace", fmt.Sprintf(`width="%.2fem"`, float64(mu)/18)) }

func fence(c string) string {
	if c == "" || c == "." {
		return ""
	}
	return tag("mo", `stretchy="true" lspace="0" rspace="0"`, escape(c))
}

func binomial(above, below string) string {
	return tag("mrow", "", fence("("), tag("mfrac", `linethickness="0"`, above, below), fence(")"))
}
