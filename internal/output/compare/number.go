package compare

import (
	"math"
	"strconv"
	"strings"
)

// scanNumber measures the number that s starts with. An exponent needs a sign or a point before it,
// since 12345678e9 is more likely part of a hash.
func scanNumber(s string) (n int, float bool) {
	start := signLength(s)
	n = skipDigits(s, start)
	if n < len(s) && s[n] == '.' && (n > start || digitAt(s, n+1)) {
		n, float = skipDigits(s, n+1), true
	}
	if n == start {
		return 0, false
	}
	if n < len(s) && (s[n] == 'e' || s[n] == 'E') {
		if sign := signLength(s[n+1:]); (float || sign > 0) && digitAt(s, n+1+sign) {
			n, float = skipDigits(s, n+1+sign), true
		}
	}
	return n, float
}

func signLength(s string) int {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return 1
	}
	return 0
}

func skipDigits(s string, i int) int {
	for digitAt(s, i) {
		i++
	}
	return i
}

// samePrintedNumber compares two tokens that aren't equal as text. An integer that became a float
// is a change of type, except that formats such as %g print an exact zero as 0.
func (o Options) samePrintedNumber(a, b string) bool {
	if isNaN(a) && isNaN(b) || isZero(a) && isZero(b) {
		return true
	}
	// A point with nothing after it may be the end of a sentence, after an integer.
	if strings.HasSuffix(a, ".") && strings.HasSuffix(b, ".") {
		return isZero(a[:len(a)-1]) && isZero(b[:len(b)-1])
	}
	floats := isFloat(a) && isFloat(b)
	nearZero := isZero(a) && strings.Contains(b, "e-") || isZero(b) && strings.Contains(a, "e-")
	return (floats || nearZero) && o.sameFloatText(a, b)
}

func isNaN(s string) bool  { return s == "nan" || s == "NaN" }
func isZero(s string) bool { return s == "0" || s == "-0" }

func isFloat(s string) bool {
	n, float := scanNumber(s)
	return float && n == len(s)
}

func (o Options) sameFloatText(a, b string) bool {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return errX == nil && errY == nil && o.sameFloat(x, y)
}

func (o Options) sameFloat(x, y float64) bool {
	if x == y || math.IsNaN(x) && math.IsNaN(y) {
		return true
	}
	gap := math.Abs(x - y)
	return !math.IsInf(gap, 0) && gap <= max(o.AbsoluteTolerance, o.RelativeTolerance*max(math.Abs(x), math.Abs(y)))
}
