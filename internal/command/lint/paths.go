package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/freshness/pysource"
)

// absolutePaths reports each path that is not in seen.
func (c *checker) absolutePaths(cell codeCell, seen map[string]bool) {
	report := func(path string, line int) {
		if !seen[path] {
			seen[path] = true
			c.report(cell.Cell, Finding{
				Rule: AbsolutePath, Line: line, Message: fmt.Sprintf("the path %s may not exist on another machine", brief(path)),
				Fix: "make it relative to the notebook, or take it from a parameter or an environment variable",
			})
		}
	}
	for _, text := range cell.facts.Strings {
		if isPersonal(text.Name) {
			report(text.Name, text.Line)
		}
	}
	for _, call := range cell.facts.AllCalls() {
		for i, text := range call.Strings {
			if isPersonal(text) || i == 0 && takesPath(call) && isAbsolute(text) {
				report(text, call.Line)
			}
		}
	}
}

// isPersonal recognises a path by its start alone. Other text that starts with a slash is as often
// part of a URL, or a pattern.
func isPersonal(text string) bool {
	if strings.ContainsAny(text, "\n") && !hasDrive(text) {
		return false
	}
	return hasDrive(text) || startsWith(text, "/home/ /Users/ /root/ /mnt/ /media/ /Volumes/ /scratch/ /content/ /kaggle/")
}

func hasDrive(text string) bool {
	letter := len(text) > 3 && 'a' <= text[0]|0x20 && text[0]|0x20 <= 'z'
	return letter && (text[1:3] == `:\` || text[1:3] == ":/" && (text[3] != '/' || text[0] < 'a'))
}

// isAbsolute leaves out the folders that every Unix has.
func isAbsolute(text string) bool {
	return len(text) > 1 && text[0] == '/' && !startsWith(text+"/", "/tmp/ /dev/ /proc/ /sys/ /etc/ /usr/ /bin/ /var/tmp/")
}

func startsWith(text, prefixes string) bool {
	return slices.ContainsFunc(strings.Fields(prefixes), func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func takesPath(call pysource.Call) bool {
	last := pysource.LastPart(call.Name)
	return startsWith(last, "read_ scan_ open_ load_") || among(last, `open Path chdir listdir scandir walk glob makedirs
		load loadtxt genfromtxt loadmat imread imwrite save savefig savetxt to_csv to_parquet to_excel to_pickle %cd %run`) ||
		call.Name == "sys.path.append" || call.Name == "sys.path.insert"
}

func among(word, list string) bool { return slices.Contains(strings.Fields(list), word) }
