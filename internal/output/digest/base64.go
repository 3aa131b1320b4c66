package digest

import (
	"fmt"
	"strings"
)

// Base64Mark starts what stands in the place of hidden base64.
const Base64Mark = "[base64 left out: "

// HideBase64 replaces long runs of base64, such as a picture pasted into Markdown, with their size.
func HideBase64(text string) string {
	const shortest = 300
	var out strings.Builder
	done := 0
	for i := 0; i+shortest <= len(text); i++ {
		start, kinds := i, byte(0)
		declared := strings.HasSuffix(text[:start], "base64,")
		for ; i < len(text) && (base64Kind(text[i]) != 0 || declared && isWrap(text, i)); i++ {
			kinds |= base64Kind(text[i])
		}
		// A long number, hash or DNA sequence lacks one of the kinds of character.
		if i-start >= shortest && (kinds&7 == 7 || declared) {
			fmt.Fprintf(&out, "%s%s%d characters]", text[done:start], Base64Mark, i-start)
			done = i
		}
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

// isWrap reports whether text[i] ends a full line of MIME base64, with more to follow.
func isWrap(text string, i int) bool {
	const width = 76
	if text[i] != '\n' || i <= width || i+1 == len(text) {
		return false
	}
	before := text[i-width-1]
	return (before == '\n' || before == ',') && text[i-1] != '=' && base64Kind(text[i+1]) != 0
}

func base64Kind(c byte) byte {
	switch {
	case 'a' <= c && c <= 'z':
		return 1
	case 'A' <= c && c <= 'Z':
		return 2
	case '0' <= c && c <= '9':
		return 4
	case c == '+' || c == '/' || c == '=':
		return 8
	}
	return 0
}
