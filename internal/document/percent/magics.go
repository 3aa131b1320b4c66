package percent

import (
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/base/rawjson"
)

// jupytext puts one more # before a line that only IPython understands, however many it has, and takes one off as it reads.

const hashes = `(?:# ?)*`

var (
	anyMagic    = lazyregexp.Regexp(`^\s*` + hashes + `%{1,3}[a-zA-Z]`)
	keptMagic   = lazyregexp.Regexp(`.#\s*noescape`)
	pythonMagic = lazyregexp.Regexp(`^\s*` + hashes + `\s*[?!]\s*[A-Za-z.~$\\/{}]` +
		`|^` + hashes + `\s*[a-zA-Z_][\w$]*\s*=\s*(?:%{1,3}|!)[a-zA-Z]` +
		`|^` + hashes + `(?:cat|cd|copy|cp|ddir|echo|ldir|ls|mkdir|mv|ren|rm|rmdir)(?:\s?$|\s[^=,])`)
	helpMagic = lazyregexp.Regexp(`^\s*(?:# )*\S*\?\s*$`)
)

func (d dialect) isMagic(text string) bool {
	if anyMagic().MatchString(text) {
		return !keptMagic().MatchString(strings.TrimLeft(text, "# \t"))
	}
	return d.language == "python" && pythonMagic().MatchString(text)
}

// hasBareMagic is the sign by which jupytext takes a script for Hydrogen's, in which magics are never comments.
func (d dialect) hasBareMagic(lines []line) bool {
	quotes := quoting{language: d.language}
	return slices.ContainsFunc(lines, func(l line) bool {
		return !quotes.pass(l.text) && !strings.HasPrefix(strings.TrimSpace(l.text), "#") && d.isMagic(l.text)
	})
}

// convertMagics changes the lines that are magics, or continue one.
func (d dialect) convertMagics(source []string, convert func(indent, rest string, continues bool) string) []string {
	if !d.commentsMagics {
		return source
	}
	source = slices.Clone(source)
	quotes, continues := quoting{language: d.language}, false
	for i, text := range source {
		if !quotes.pass(text) && (continues || d.isMagic(text) || d.language == "python" && helpMagic().MatchString(text)) {
			rest := strings.TrimLeft(text, " \t")
			source[i] = convert(text[:len(text)-len(rest)], rest, continues)
			continues = d.language == "python" && strings.HasSuffix(strings.TrimSpace(text), `\`)
		}
	}
	return source
}

func uncommentMagic(indent, rest string, _ bool) string { return indent + uncomment(rest) }

func commentMagic(indent, rest string, continues bool) string {
	if continues {
		return "# " + indent + rest
	}
	return indent + "# " + rest
}

// otherLanguages are the cell magics that a marker names as language="…", above a body of comments.
const otherLanguages = "R bash sh python2 python3 coconut javascript js perl html latex markdown pypy ruby script svg matlab octave idl " +
	"robotframework sas spark sql cython haskell tcl gnuplot python julia c++ scheme clojure powershell q typescript scala rust csharp fsharp " +
	"sos java groovy sage ocaml maxima stata jenner xonsh logtalk lua go c# f# cs fs"

func (d dialect) isOtherLanguage(name string) bool {
	return name != d.language && slices.Contains(strings.Fields(otherLanguages), name)
}

// takeCellMagic takes out of a marker's metadata what stands for the source's first line, and returns that line or "".
func (d dialect) takeCellMagic(metadata metadata) string {
	language, arguments := rawjson.Decode(metadata["language"]).Text(), rawjson.Decode(metadata["magic_args"]).Text()
	if language == "" || !d.isOtherLanguage(language) {
		return ""
	}
	delete(metadata, "language")
	delete(metadata, "magic_args")
	if arguments != "" {
		language += " " + arguments
	}
	return "%%" + language + "\n"
}

// cellMagic returns the metadata that stands for a source's first line, or nil.
func (d dialect) cellMagic(source []string) metadata {
	if len(source) == 0 || !strings.HasPrefix(source[0], "%%") || !d.commentsMagics {
		return nil
	}
	language, arguments, _ := strings.Cut(source[0][2:], " ")
	if !d.isOtherLanguage(language) {
		return nil
	}
	if arguments == "" {
		return metadata{"language": quote(language)}
	}
	return metadata{"language": quote(language), "magic_args": quote(arguments)}
}
