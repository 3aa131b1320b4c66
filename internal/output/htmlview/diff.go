package htmlview

import (
	"fmt"
	"html/template"
	"strings"
	"unicode/utf8"

	"github.com/nbkeel/nbkeel/internal/base/textview"
)

// Diff shows a unified diff. Where lines are replaced one for one, the part that differs is marked.
func Diff(unified string) template.HTML {
	unified, cut := head(strings.TrimRight(unified, "\n"), maxSource)
	lines := strings.Split(textview.Visible(unified), "\n")
	var out strings.Builder
	for len(lines) > 0 {
		removed := startingWith(lines, "-")
		added := startingWith(lines[len(removed):], "+")
		writeChanged(&out, "del", removed, added)
		writeChanged(&out, "ins", added, removed)
		if lines = lines[len(removed)+len(added):]; len(lines) > 0 && len(removed)+len(added) == 0 {
			if strings.HasPrefix(lines[0], "@@") {
				out.WriteString(span("hunk", lines[0]))
			} else {
				out.WriteString("<span>" + escape(lines[0]) + "\n</span>")
			}
			lines = lines[1:]
		}
	}
	return trusted(`<pre class="diff">`, out.String(), "</pre>", cut)
}

func startingWith(lines []string, sign string) []string {
	for i, line := range lines {
		if !strings.HasPrefix(line, sign) {
			return lines[:i]
		}
	}
	return lines
}

func writeChanged(out *strings.Builder, tag string, lines, others []string) {
	for i, line := range lines {
		text := escape(line)
		if len(lines) == len(others) {
			if from, to := differingPart(line, others[i]); from < to && to-from < len(line)-1 {
				text = escape(line[:from]) + "<mark>" + escape(line[from:to]) + "</mark>" + escape(line[to:])
			}
		}
		fmt.Fprintf(out, "<%s>%s\n</%[1]s>", tag, text)
	}
}

// differingPart returns the whole words of a line that lie between what it shares with another at both ends. Both start with a sign.
func differingPart(line, other string) (from, to int) {
	from, to = 1, len(line)
	for from < min(len(line), len(other)) && line[from] == other[from] {
		from++
	}
	for end := len(other); min(to, end) > from && line[to-1] == other[end-1]; end-- {
		to--
	}
	inWord := func(i int) bool {
		return i < len(line) && (!utf8.RuneStart(line[i]) || isWordPart(line[i-1]) && isWordPart(line[i]))
	}
	for from > 1 && inWord(from) {
		from--
	}
	for inWord(to) {
		to++
	}
	return from, to
}
