package compare

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
)

// A rule replaces one kind of noise in a line with a mark.
type rule struct {
	hints   []string // a line without any of these can't match, which spares it the slow pattern
	pattern func() *regexp.Regexp
	mark    string
}

func mask(line string, rules []rule) string {
	for _, r := range rules {
		if containsAny(line, r.hints...) {
			line = r.pattern().ReplaceAllString(line, r.mark)
		}
	}
	return line
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

const (
	// Only the random part of a path is noise: a file's name inside a temporary folder is not.
	temporaryRoot = `(?:(?:/private)?/var/folders/[\w+-]+/[\w+-]+/T|(?:/private|/var)?/tmp|` +
		`[A-Za-z]:[\\/]+(?:Users[\\/]+[^\\/]+[\\/]+AppData[\\/]+Local|Windows|WINDOWS)[\\/]+(?:Temp|TEMP))[\\/]+`
	temporaryName = `(?:tmp[a-z0-9_]{4,}|tmp\.\w{10}|Rtmp\w{6}(?:[\\/]+file[0-9a-f]+)?|pytest-of-\w+[\\/]+pytest-\d+)`
)

// places is the noise that says where something was in memory or on disk. It is noise even in data.
var places = sync.OnceValue(func() []rule {
	return []rule{
		{[]string{" at 0x"}, lazyregexp.Regexp(`((?:<[^<>]*?|\w>|\bobject|; to '[\w.]+') at )0x[0-9a-fA-F]{6,16}\b`), "${1}<address>"},
		{[]string{" at 0x"}, lazyregexp.Regexp(`(\b(?:Generator|RandomState)\(\w+\) at )0x[0-9a-fA-F]{6,16}\b`), "${1}<address>"},
		{[]string{": 0x"}, lazyregexp.Regexp(`<(environment|bytecode|pointer): 0x[0-9a-fA-F]+>`), "<$1: <address>>"},
		{[]string{"<ipython-input-"}, lazyregexp.Regexp(`<ipython-input-\d+-[0-9a-f]+>`), "<cell>"},
		{[]string{"In["}, lazyregexp.Regexp(`\bCell In\[\d+\]`), "<cell>"},
		{[]string{"/tmp/", "/var/folders/", "Temp", "TEMP"}, lazyregexp.Regexp(`(^|[^\w.])` + temporaryRoot), "${1}<tmp>/"},
		{[]string{"ipykernel_"}, lazyregexp.Regexp(`(?:<tmp>/)?ipykernel_\d+[\\/]+\d+\.py`), "<cell>"},
		{[]string{".py, line "}, lazyregexp.Regexp(`\(\d{5,}\.py, line `), "(<cell>, line "},
		{[]string{"<tmp>/"}, lazyregexp.Regexp(`<tmp>/` + temporaryName), "<tmp>/<name>"},
	}
})

const (
	amount  = `\d+(?:\.\d+)?(?:e[-+]\d+)?`
	seconds = amount + ` ?(?:[nuµμm]?s|secs?|(?:milli|micro|nano)?seconds?)\b`
	clock   = `\d+:\d\d:\d\d(?:[.,]\d+)?`
	// Whole minutes, hours and days are more often data than the time that code took.
	duration = `(?:(?:\d+ ?(?:h|min|m),? ?)*` + seconds + `|\d+\.\d+ ?min(?:ute)?s?\b|\d+h \d+min|` + clock + `)`
	moment   = `(?:\d{2,4}[-/]\d\d[-/]\d{2,4}[ T])?` + clock + `(?:Z|[-+]\d\d:?\d\d| [AP]M)?`
	level    = `(?:TRACE|DEBUG|INFO|SUCCESS|WARN|WARNING|ERROR|CRITICAL|FATAL)\b`
	// A log line's fields are parted by one space or a mark; a table's columns by several spaces.
	field = `(?: ?[-|:] ?| )`
)

// timings is the noise that says when code ran or how long it took. Each rule asks for the words
// round a time, since a bare date or duration may be data.
var timings = sync.OnceValue(func() []rule {
	levels := []string{"TRACE", "DEBUG", "INFO", "SUCCESS", "WARN", "ERROR", "CRITICAL", "FATAL"}
	return []rule{
		{[]string{"CPU times: "}, lazyregexp.Regexp(`CPU times: (?:user .*)?total: ` + duration), "CPU times: <time>"},
		{[]string{" per loop"}, lazyregexp.Regexp(duration + ` (?:±|\+-) ` + duration + ` per loop \(mean [^)]*\)`), "<time> per loop"},
		{[]string{" per loop"}, lazyregexp.Regexp(`[\d,]+ loops?, best of \d+: ` + duration + ` per loop`), "<time> per loop"},
		{[]string{"s/step", "s/epoch", "s/sample"}, lazyregexp.Regexp(`(?:\b\d+s (?:- )?)?` + seconds + `/(step|epoch|sample)\b`), "<time>/$1"},
		{[]string{"it/s", "s/it"}, lazyregexp.Regexp(amount + ` ?(?:it/s|s/it)\b`), "<rate>"},
		{[]string{"ETA"}, lazyregexp.Regexp(`\bETA:? +(?:` + duration + `|\d+:\d\d)`), "ETA <time>"},
		{
			[]string{"ook", "lapsed", "ime", "ed in", "one in", "emaining"},
			lazyregexp.Regexp(`(?i)\b(took|elapsed(?:[ _]time)?|remaining:|time[ _](?:taken|spent|used)|(?:finished|completed|done|executed|trained|` +
				`loaded) in|` +
				`(?:wall|cpu|run|running|execution|training|fit|inference|total)[ _]?time)(?: is| was)?[:=]? *` + duration),
			"$1 <time>",
		},
		{[]string{"lapsed"}, lazyregexp.Regexp(`(?i)\b(elapsed(?: time)?): *\d+\.\d+(?:e-\d+)?$`), "$1 <time>"},
		{[]string{"lapsed"}, lazyregexp.Regexp(duration + ` elapsed\b`), "<time> elapsed"},
		{levels, lazyregexp.Regexp(`^(\[?)` + moment + `(\]?` + field + `(?:\[?[A-Za-z_][\w.]*\]?` + field + `)?\[?` + level + `)`), "$1<time>$2"},
		{levels, lazyregexp.Regexp(`^(\[?` + level + `\]? *[-|:]? *\[?)` + moment), "$1<time>"},
		{[]string{"["}, lazyregexp.Regexp(`^(\[(?:[DIWEC] )?)` + moment + `(\] [A-Za-z\[])`), "$1<time>$2"},
		{[]string{","}, lazyregexp.Regexp(`^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3}(` + field + `[A-Za-z\[])`), "<time>$1"},
		{[]string{": I ", ": W ", ": E "}, lazyregexp.Regexp(`^` + moment + `(: [IWE] )`), "<time>$1"},
	}
})

// fitTimes is the date and time in a statsmodels summary, as text, table row or LaTeX, and the lengths
// of time in scikit-learn's diagram of a search, which cuts mean_fit_time down to me...me.
var fitTimes = sync.OnceValue(func() []rule {
	return []rule{
		{[]string{"Date:"}, lazyregexp.Regexp(`(\bDate:[\s|&}]*)(?:\pL+\.?, \d\d \pL+\.? \d{4}|\d{4}-\d\d-\d\d \d\d:\d\d)`), "$1<date>"},
		{[]string{"Time:"}, lazyregexp.Regexp(`(\bTime:[\s|&}]*)` + clock), "$1<time>"},
		{[]string{"refit_time_ "}, lazyregexp.Regexp(`^(refit_time_ .*\| float \| )` + amount + `$`), "$1<time>"},
		{[]string{"cv_results_ "}, lazyregexp.Regexp(`('(?:me|st)\.\.\.me': )array\([^)]*\)`), "$1<times>"},
	}
})

func isModelSummary(line string) bool {
	return containsAny(line, "Dep. Variable:", "Dependent Variable:", "No. Observations:", "cv_results_: dict")
}

func denoise(line string) string { return mask(mask(line, places()), timings()) }
