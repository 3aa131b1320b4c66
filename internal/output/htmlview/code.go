package htmlview

import (
	"html/template"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/textview"
)

// Code returns source in a <pre>, coloured if its language is known. Characters that could hide code are spelled out.
func Code(language, source string) template.HTML {
	source, cut := head(strings.TrimRight(source, "\n"), maxSource)
	source = textview.Visible(strings.ReplaceAll(source, "\r\n", "\n"))
	var out strings.Builder
	g := grammarOf(language)
	if magic, ok := strings.CutPrefix(source, "%%"); ok && g.magics {
		line, _, _ := strings.Cut(source, "\n")
		out.WriteString(span("t-magic", line))
		name, _, _ := strings.Cut(magic[:len(line)-2], " ")
		if source = source[len(line):]; !among(" time timeit capture prun debug ", name) {
			g = grammarOf(name)
		}
	}
	for at, plain := 0, 0; at < len(source); {
		class, n := g.token(source[:at], source[at:])
		if at += n; class != "" || at == len(source) {
			out.WriteString(escape(source[plain:at-n]) + span(class, source[at-n:at]))
			plain = at
		}
	}
	return trusted(`<pre class="code"><code>`, out.String(), "</code></pre>", cut)
}

// A grammar is as much of a language as colouring needs. Its lists are for among.
type grammar struct {
	keywords, constants string
	comment             string    // to the end of the line
	block               [2]string // a comment's start and end
	quotes              string
	magics              bool // IPython's, and decorators
	anyCase             bool
	looseWords          bool // # and quotes inside a word are part of it
}

func grammarOf(language string) grammar {
	switch strings.ToLower(language) {
	case "python", "python2", "python3", "py", "ipython", "ipython3", "cython":
		return grammar{comment: "#", quotes: `"'`, magics: true, constants: " True False None ",
			keywords: " and as assert async await break class continue def del elif else except finally for from global if import in is lambda nonlocal not or pass raise return try while with yield "}
	case "r":
		return grammar{comment: "#", quotes: `"'`, constants: " TRUE FALSE NULL NA NaN Inf ", keywords: " break else for function if in library next repeat return while "}
	case "julia":
		return grammar{comment: "#", block: [2]string{"#=", "=#"}, quotes: `"`, constants: " true false nothing missing ",
			keywords: " abstract begin break catch const continue do else elseif end export finally for function global if import in let local macro module mutable quote return struct try using where while "}
	case "sql":
		return grammar{comment: "--", block: [2]string{"/*", "*/"}, quotes: `'`, anyCase: true, constants: " true false null ",
			keywords: " all alter and as asc between by case create cross delete desc distinct drop else end except exists from full group having in inner insert into is join left like limit not offset on or order outer over partition right select set table then union update using values view when where with "}
	case "bash", "sh", "shell", "zsh", "console":
		return grammar{comment: "#", quotes: `"'`, looseWords: true, keywords: " case do done elif else esac export fi for function if in local return then until while "}
	case "json", "yaml", "yml", "toml":
		return grammar{comment: "#", quotes: `"'`, looseWords: true, constants: " true false null "}
	case "c", "c++", "cpp", "c#", "csharp", "go", "java", "javascript", "js", "typescript", "ts", "kotlin", "rust", "scala":
		return grammar{comment: "//", block: [2]string{"/*", "*/"}, quotes: "\"'`", constants: " true false null nil nullptr undefined ",
			keywords: " async await break case catch class const continue def default do else enum export fn for fun func function if impl import interface let match new package private pub public return static struct switch throw try type use using val var void while "}
	}
	return grammar{}
}

// token measures the token that starts rest, and returns its class, which is "" for plain text.
func (g *grammar) token(before, rest string) (class string, length int) {
	inWord := g.looseWords && before != "" && isLetter(before[len(before)-1])
	switch c := rest[0]; {
	case g.comment == "":
		return "", len(rest)
	case g.block[0] != "" && strings.HasPrefix(rest, g.block[0]):
		_, after, _ := strings.Cut(rest[2:], g.block[1])
		return "t-comment", len(rest) - len(after)
	case strings.HasPrefix(rest, g.comment) && !inWord:
		return "t-comment", lineLength(rest)
	case strings.IndexByte(g.quotes, c) >= 0 && !inWord:
		return "t-string", stringLength(rest)
	case isDigit(c):
		return "t-number", run(rest, func(c byte) bool { return isDigit(c) || isLetter(c) || c == '.' })
	case isLetter(c):
		length = run(rest, isWordPart)
		return g.wordClass(rest[:length], rest[length:]), length
	case g.magics && strings.IndexByte("%!@", c) >= 0 && len(rest) > 1 && isLetter(rest[1]) && startsLine(before):
		return "t-magic", 1 + run(rest[1:], isWordPart)
	}
	return "", 1
}

func (g *grammar) wordClass(word, after string) string {
	if g.anyCase {
		word = strings.ToLower(word)
	}
	switch {
	case among(g.keywords, word):
		return "t-keyword"
	case among(g.constants, word):
		return "t-number"
	case strings.HasPrefix(after, "("), g.keywords == "" && strings.HasPrefix(after, ":"):
		return "t-name"
	}
	return ""
}

// stringLength ends a string that is not closed with its line, unless it has three quotes.
func stringLength(text string) int {
	quote := text[:1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(text, triple) {
		quote = triple
	}
	for i := len(quote); i < len(text); i++ {
		switch {
		case text[i] == '\\':
			i++
		case strings.HasPrefix(text[i:], quote):
			return i + len(quote)
		case text[i] == '\n' && len(quote) == 1:
			return i
		}
	}
	return len(text)
}

func startsLine(before string) bool {
	before = strings.TrimRight(before, " \t")
	return before == "" || before[len(before)-1] == '\n'
}

func lineLength(text string) int { return run(text, func(c byte) bool { return c != '\n' }) }

// run counts the bytes at the start of a text that fit.
func run(text string, fits func(byte) bool) (n int) {
	for n < len(text) && fits(text[n]) {
		n++
	}
	return n
}

func isDigit(c byte) bool       { return '0' <= c && c <= '9' }
func isASCIILetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isLetter(c byte) bool      { return isASCIILetter(c) || c == '_' || c >= 0x80 }
func isWordPart(c byte) bool    { return isLetter(c) || isDigit(c) }
