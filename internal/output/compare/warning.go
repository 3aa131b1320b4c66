package compare

import (
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
)

var (
	pythonWarning = lazyregexp.Regexp(`^(\S.*?):\d+: \w*(?:Warning|Deprecation)\w*:`)
	rWarning      = lazyregexp.Regexp(`^Warning(?: messages?:$| message in .*:| in .* :)`)
	rWarningItem  = lazyregexp.Regexp(`^(?:\d+: |In .* :|  )`)
)

// longestWarning bounds, in lines, the search for a warning's end.
const longestWarning = 40

// withoutWarnings drops the warnings from the lines of stderr, and the empty lines that they and
// progress bars leave behind.
func withoutWarnings(lines []string) (kept []string) {
	for i, line := range lines {
		lines[i] = withoutProgress(line) // a warning may start on the line of an unfinished bar
	}
	for len(lines) > 0 {
		n := warningLength(lines[:min(len(lines), longestWarning)])
		if n == 0 && !isBlank(lines[0]) {
			kept = append(kept, lines[0])
		}
		lines = lines[max(n, 1):]
	}
	return kept
}

// warningLength counts the lines of the warning that lines start with, if they do.
func warningLength(lines []string) int {
	if file, ok := warningFile(lines[0]); ok {
		return 1 + pythonWarningBody(file, lines[1:])
	}
	if strings.HasPrefix(lines[0], "Warning") && rWarning().MatchString(lines[0]) {
		return 1 + rWarningBody(lines[0], lines[1:])
	}
	return 0
}

func warningFile(line string) (string, bool) {
	if !containsAny(line, "Warning", "Deprecation") {
		return "", false
	}
	match := pythonWarning().FindStringSubmatch(line)
	if match == nil {
		return "", false
	}
	return match[1], true
}

// pythonWarningBody counts lines up to the source line, which Python indents by two spaces. Without
// one, nothing says that the lines that follow belong to the warning, so they stay.
func pythonWarningBody(file string, lines []string) int {
	if file == "sys" || strings.HasPrefix(file, "<") && !strings.HasPrefix(file, "<ipython-input") {
		return 0
	}
	for i, line := range lines {
		if _, next := warningFile(line); next || strings.HasPrefix(line, "Traceback ") {
			break
		}
		if strings.HasPrefix(line, "  ") && !strings.HasPrefix(line, "   ") {
			return i + 1
		}
	}
	return 0
}

// rWarningBody counts the lines of a message: quoted by IRkernel, or laid out as R's console does.
func rWarningBody(heading string, lines []string) (n int) {
	if len(lines) == 0 {
		return 0
	}
	if strings.HasPrefix(lines[0], "“") || strings.HasPrefix(lines[0], `"`) {
		for i, line := range lines {
			if strings.HasSuffix(line, "”") || strings.HasSuffix(line, `"`) {
				return i + 1
			}
		}
	}
	if heading == "Warning message:" {
		n = 1
	}
	for n < len(lines) && rWarningItem().MatchString(lines[n]) {
		n++
	}
	return n
}
