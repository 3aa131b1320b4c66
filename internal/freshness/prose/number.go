package prose

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
)

// A number is one that some text gives.
type number struct {
	text       string
	start, end int
	value      float64 // with its sign, and its scale applied; 87.3 for 87.3%
	step       float64 // of the last digit that counts
	digits     int     // that count
	percent    bool
	hasUnit    bool
	whole      bool // it has no decimals and no separators
}

// The groups are the sign, the currency, the digits, the exponent and the unit.
var numberPattern = lazyregexp.Regexp(`([-−]?)([$€£¥₹]?)` +
	`(\d{1,3}(?:[,'’\x{a0}\x{2009}\x{202f}]\d{3})+(?:\.\d+)?\b|\d{1,3}(?:\.\d{3})+,\d+|\d+\.\d+|\d+,\d{1,2}\b|\d+)([eE][-+]?\d+)?` +
	`([ \x{a0}\x{202f}]?(?:%|[€£]|per ?cent\b|thousand\b|million\b|billion\b|trillion\b|bn\b)|[kKmMB]\b)?`)

func scaleOf(unit string) float64 {
	return cmp.Or(map[string]float64{
		"k": 1e3, "K": 1e3, "thousand": 1e3, "m": 1e6, "M": 1e6, "million": 1e6, "B": 1e9, "bn": 1e9, "billion": 1e9, "trillion": 1e12,
	}[unit], 1)
}

// numbersIn leaves out digits that are part of a name, a date, a time or a version.
func numbersIn(text string) (numbers []number) {
	for _, at := range numberPattern().FindAllStringSubmatchIndex(text, -1) {
		group := func(i int) string { return text[max(at[2*i], 0):max(at[2*i+1], 0)] }
		n, negative := number{start: at[0], end: at[1]}, group(1) != ""
		if before, _ := utf8.DecodeLastRuneInString(text[:n.start]); negative && (isWordRune(before) || before == '%' || before == '-') {
			n.start, negative = at[3], false // it is a hyphen
		}
		if isGlued(text[:n.start], text[n.end:]) {
			continue
		}
		n.text, n.hasUnit = text[n.start:n.end], group(2)+group(5) != ""
		unit := strings.TrimLeftFunc(group(5), unicode.IsSpace)
		n.percent = unit == "%" || strings.HasPrefix(unit, "per")
		if n.parse(group(3), group(4), scaleOf(unit)); negative {
			n.value = -n.value
		}
		numbers = append(numbers, n)
	}
	return numbers
}

func isWordRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

var (
	gluedBefore = lazyregexp.Regexp(`(?:[\pL_#@]|\d[.:/]|\b\d{4}-(?:\d\d-)?)$`)
	gluedAfter  = lazyregexp.Regexp(`^(?:[.:/]\d|-\d\d-\d|[_\pL]+\d|(?:st|nd|rd|th)\b)`)
)

func isGlued(before, after string) bool {
	return gluedBefore().MatchString(before[max(len(before)-10, 0):]) || gluedAfter().MatchString(after[:min(len(after), 10)])
}

func (n *number) parse(digits, exponent string, scale float64) {
	n.whole = exponent == "" && !strings.ContainsFunc(digits, func(r rune) bool { return !unicode.IsDigit(r) })
	integer, decimals, _ := strings.Cut(digits, ".")
	if comma := strings.LastIndexByte(digits, ','); comma > strings.LastIndexByte(digits, '.') && (len(digits)-comma != 4 || decimals != "") {
		integer, decimals = digits[:comma], digits[comma+1:]
	}
	integer = strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return r
		}
		return -1
	}, integer)
	n.value, _ = strconv.ParseFloat(integer+"."+decimals+exponent, 64)
	n.step, _ = strconv.ParseFloat("1"+exponent, 64)
	counted := strings.TrimLeft(integer+decimals, "0")
	if n.step *= math.Pow10(-len(decimals)); decimals == "" && len(counted) >= 4 { // 12,000 may well be rounded
		counted = strings.TrimRight(counted, "0")
		n.step *= math.Pow10(len(strings.TrimLeft(integer, "0")) - len(counted))
	}
	n.value, n.step, n.digits = n.value*scale, n.step*scale, len(counted)
}

// quotes reports whether n could have been written for a number that an output shows, by rounding or by cutting.
// Prose often has the sign in its words.
func (n number) quotes(shown number) bool {
	value := shown.value
	if n.value >= 0 {
		value = math.Abs(value)
	} else if value > 0 {
		return false
	}
	near := func(factor float64) bool {
		beyond := (math.Abs(value*factor) - math.Abs(n.value)) / n.step
		return beyond >= -0.5-1e-6 && (beyond <= 0.5+1e-6 || beyond < 1-1e-6 && n.digits >= 3)
	}
	switch {
	case n.percent && !shown.percent:
		return near(100) || near(1) && !shown.whole
	case shown.percent && !n.percent:
		return near(0.01) || near(1)
	}
	return near(1)
}
