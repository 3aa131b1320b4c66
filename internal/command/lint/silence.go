package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/notebook"
)

// ignoreTag silences all the rules in a cell, or as nbkeel-ignore:RULE one of them.
const ignoreTag = "nbkeel-ignore"

// A silence is a comment or tag that turns a rule off.
type silence struct {
	rule Rule // "" for all
	line int  // 0 for the whole cell
}

type silences []silence

func (all silences) cover(f Finding) bool {
	return slices.ContainsFunc(all, func(s silence) bool {
		return (s.rule == "" || s.rule == f.Rule) && (s.line == 0 || f.Line == 0 || s.line == f.Line)
	})
}

func (c *checker) silencesOf(cell *notebook.Cell) silences {
	all, known := c.silences[cell]
	if known {
		return all
	}
	for _, tag := range cell.Tags() {
		if name, rule, _ := strings.Cut(tag, ":"); name == ignoreTag {
			all = append(all, silence{rule: Rule(rule)})
		}
	}
	if source := cell.Source(); cell.Type() == notebook.Code && strings.Contains(source, "nbkeel:") {
		for i, line := range strings.Split(source, "\n") {
			for _, rule := range ignoredOn(line) {
				all = append(all, silence{rule, i + 1})
			}
		}
	}
	c.silences[cell] = all
	return all
}

// ignoredOn reads `# nbkeel: ignore[a, b]`, also after the // of other languages.
func ignoredOn(line string) (named []Rule) {
	before, after, _ := strings.Cut(line, "nbkeel:")
	before = strings.TrimSpace(before)
	after, found := strings.CutPrefix(strings.TrimSpace(after), "ignore")
	if !found || !strings.HasSuffix(before, "#") && !strings.HasSuffix(before, "//") {
		return nil
	}
	list, bracketed := strings.CutPrefix(strings.TrimSpace(after), "[")
	if !bracketed {
		return []Rule{""}
	}
	list, _, _ = strings.Cut(list, "]")
	for name := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		named = append(named, Rule(name))
	}
	return named
}

// badIgnore is the finding for a comment or tag that names no rule. It is no rule itself: the name
// can only be corrected.
const badIgnore Rule = "unknown-rule"

func (c *checker) unknownSilences(cell *notebook.Cell) {
	for _, s := range c.silencesOf(cell) {
		if s.rule != "" && !slices.Contains(rules, s.rule) {
			c.report(cell, Finding{Rule: badIgnore, Line: s.line, Message: fmt.Sprintf("there is no rule %q to ignore", s.rule), Fix: listRules()})
		}
	}
}

func listRules() string { return "the rules are " + strings.Join(op.Strings(rules), ", ") }

// validate refuses a name that is no rule's, as it would silence nothing.
func validate(names []string, code fault.Code, where string) error {
	for _, name := range names {
		if !slices.Contains(rules, Rule(name)) {
			return fault.New(code, "%s: there is no rule %q", where, name).Next("%s", listRules())
		}
	}
	return nil
}
