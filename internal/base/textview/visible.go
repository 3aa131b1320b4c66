package textview

import (
	"strconv"
	"strings"
	"unicode"
)

// Visible spells out what could hide code from its reader: escapes, carriage returns and marks that turn text round.
func Visible(text string) string { return spellOut(text, unicode.Cc, unicode.Bidi_Control) }

// Revealed is Visible for text that a person vouches for. It also spells out all that takes no room, which
// prose needs for emoji and some scripts, and which in code makes two names or strings look like one.
func Revealed(text string) string {
	return spellOut(text, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

func spellOut(text string, classes ...*unicode.RangeTable) string {
	var out strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if r != '\n' && r != '\t' && unicode.In(r, classes...) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
