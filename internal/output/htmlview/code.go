package htmlview

import (
	"html/template"
	"strings"
	"time"

	"github.com/alecthomas/chroma/v3" // version 2 reads all its lexers at start-up, which adds 7 ms to every command
	"github.com/alecthomas/chroma/v3/lexers"

	"github.com/nbkeel/nbkeel/internal/base/textview"
)

// What lies past either bound stays plain. chroma colours about 200 kB a second, and far less of a text that is made to be slow.
const (
	maxColoured = 64 << 10
	colourTime  = 2 * time.Second
)

// Code returns source in a <pre>, coloured if its language is known. Characters that could hide code are spelled out.
func Code(language, source string) template.HTML {
	source, cut := head(strings.TrimRight(source, "\n"), maxSource)
	source = textview.Visible(strings.ReplaceAll(source, "\r\n", "\n"))
	var magic string
	lexer := lexerFor(language)
	if isPython(lexer) && strings.HasPrefix(source, "%%") {
		magic, _, _ = strings.Cut(source, "\n")
		if name, _, _ := strings.Cut(magic[2:], " "); !among(" time timeit capture prun debug ", name) {
			lexer = lexerFor(name)
		}
	}
	return trusted(`<pre class="code"><code>`, span("t-magic", magic), colour(lexer, source[len(magic):]), "</code></pre>", cut)
}

// lexerFor returns nil for a language that is not known.
func lexerFor(language string) chroma.Lexer {
	if language == "" || len(language) > 30 {
		return nil
	}
	return lexers.Get(strings.Replace(language, "ipython", "python", 1))
}

func isPython(lexer chroma.Lexer) bool {
	return lexer != nil && strings.HasPrefix(lexer.Config().Name, "Python")
}

// colour writes only the source's own text, whatever the lexer makes of it.
func colour(lexer chroma.Lexer, source string) string {
	if lexer == nil {
		return escape(source)
	}
	tokens, err := lexer.Tokenise(&chroma.TokeniseOptions{State: "root"}, source[:min(len(source), maxColoured)])
	if err != nil {
		return escape(source)
	}
	var out strings.Builder
	var open string // the class of source[from:at]
	var from, at, magicEnd int
	deadline := time.Now().Add(colourTime)
	for token := range tokens {
		if !strings.HasPrefix(source[at:], token.Value) || time.Now().After(deadline) {
			break
		}
		class := classOf(token.Type, source[at+len(token.Value):])
		if class == "" && isPython(lexer) {
			magicEnd = max(magicEnd, endOfMagic(source, at))
		}
		if at < magicEnd {
			class = "t-magic"
		}
		if class != open {
			out.WriteString(span(open, source[from:at]))
			from, open = at, class
		}
		at += len(token.Value)
	}
	return out.String() + span(open, source[from:at]) + escape(source[at:])
}

// endOfMagic returns where the name of a line magic or a shell command ends, if one starts at this place, or else 0.
func endOfMagic(source string, at int) int {
	if at+1 >= len(source) || source[at] != '%' && source[at] != '!' || !isLetter(source[at+1]) {
		return 0
	}
	if before := strings.TrimRight(source[:at], " \t"); before != "" && !strings.HasSuffix(before, "\n") {
		return 0
	}
	return at + 1 + run(source[at+1:], isWordPart)
}

func classOf(t chroma.TokenType, after string) string {
	switch {
	case t.InCategory(chroma.Comment):
		return "t-comment"
	case t == chroma.KeywordConstant, t.InSubCategory(chroma.LiteralNumber):
		return "t-number"
	case t.InCategory(chroma.Keyword), t == chroma.OperatorWord:
		return "t-keyword"
	case t.InSubCategory(chroma.LiteralString):
		return "t-string"
	case t == chroma.NameDecorator:
		return "t-magic"
	case t == chroma.NameFunction, t == chroma.NameClass, t == chroma.NameTag, t.InCategory(chroma.Name) && strings.HasPrefix(after, "("):
		return "t-name"
	}
	return ""
}
