package verify

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/freshness"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/internal/output/digest"
	"github.com/nbkeel/nbkeel/notebook"
)

// cells lists those that are to run.
func (t *verification) cells() []*notebook.Cell {
	return slices.DeleteFunc(session.CellsToRun(t.doc), func(c *notebook.Cell) bool { return freshness.Marker(c, freshness.MarkSkip) != "" })
}

// compares reports whether a cell's outputs count.
func (t *verification) compares(c *notebook.Cell) bool {
	marker := freshness.Marker(c, freshness.MarkCheck, freshness.MarkIgnore, freshness.MarkIgnoreOld)
	return marker == freshness.MarkCheck || marker == "" && !t.in.Lax
}

// comparable returns as much of some outputs as counts.
func (t *verification) comparable(outputs []notebook.Output) []notebook.Output {
	if outputs = t.sanitizer.outputs(outputs); !t.in.NoPictures {
		return outputs
	}
	outputs = slices.Clone(outputs)
	for i := range outputs {
		outputs[i].Data = maps.Clone(outputs[i].Data)
		delete(outputs[i].Data, "image/png")
		delete(outputs[i].Data, "image/jpeg")
	}
	return outputs
}

// A sanitizer is the rules of nbval's sanitise file. They are Python's regular expressions, which may look round.
type sanitizer []sanitizeRule

type sanitizeRule struct {
	pattern     *regexp2.Regexp
	replacement string
}

func readSanitizer(text string) (rules sanitizer, err error) {
	setting, open := regexp.MustCompile(`(?i)^\s*(regex|replace)\s*[:=] ?(.*)`), false
	refuse := func(format string, args ...any) (sanitizer, error) {
		return nil, fault.New(fault.Usage, "the sanitise file can't be used: "+format, args...).Next("write pairs of lines, regex: PATTERN and replace: TEXT")
	}
	for i, line := range regexp.MustCompile(`\r\n?|\n`).Split(text, -1) {
		switch parts := setting.FindStringSubmatch(line); {
		case parts == nil: // a heading or a comment
		case strings.EqualFold(parts[1], "regex") == open:
			return refuse("line %d is not one of a pair", i+1)
		case open:
			rules[len(rules)-1].replacement, open = replacementOf(parts[2]), false
		default:
			pattern, err := regexp2.Compile(parts[2], regexp2.RE2)
			if err != nil {
				return refuse("line %d: %v", i+1, err)
			}
			pattern.MatchTimeout = 5 * time.Second
			rules, open = append(rules, sanitizeRule{pattern: pattern}), true
		}
	}
	if open || rules == nil && text != "" {
		return refuse("it ends without a replace line")
	}
	return rules, nil
}

// replacementOf translates the template of Python's re.sub.
func replacementOf(template string) string {
	return regexp.MustCompile(`\$|\\(?:g<\w+>|\d\d?|[nt\\])`).ReplaceAllStringFunc(template, func(part string) string {
		if plain, is := map[string]string{"$": "$$", `\n`: "\n", `\t`: "\t", `\\`: `\`}[part]; is {
			return plain
		}
		return "${" + strings.TrimSuffix(strings.TrimPrefix(part[1:], "g<"), ">") + "}"
	})
}

// text leaves out a rule that takes too long, so that what it would have hidden is compared.
func (s sanitizer) text(text string) string {
	for _, rule := range s {
		if replaced, err := rule.pattern.Replace(text, rule.replacement, -1, -1); err == nil {
			text = replaced
		}
	}
	return text
}

func (s sanitizer) outputs(outputs []notebook.Output) []notebook.Output {
	if s == nil {
		return outputs
	}
	outputs = slices.Clone(digest.Merge(outputs))
	for i, o := range outputs {
		o.Text, o.ErrorValue, o.Data = s.text(o.Text), s.text(o.ErrorValue), maps.Clone(o.Data)
		for kind := range o.Data {
			if strings.HasPrefix(kind, "text/") || kind == "image/svg+xml" || kind == "application/javascript" {
				o.Data[kind], _ = json.Marshal(s.text(o.Data.Text(kind)))
			}
		}
		outputs[i] = o
	}
	return outputs
}
