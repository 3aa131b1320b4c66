package rawjson

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	escapeLetters = "\"\\/bfnrt"
	escapedBytes  = "\"\\/\b\f\n\r\t"
)

// unquote decodes a string that the parser has checked.
func unquote(quoted []byte) string {
	var out strings.Builder
	out.Grow(len(quoted) - 2)
	unquoteTo(&out, quoted)
	return out.String()
}

func unquoteTo(out Sink, quoted []byte) {
	for s := quoted[1 : len(quoted)-1]; ; {
		plain, rest, found := bytes.Cut(s, []byte{'\\'})
		if _, _ = out.Write(plain); !found {
			return
		}
		if rest[0] != 'u' {
			_ = out.WriteByte(escapedBytes[strings.IndexByte(escapeLetters, rest[0])])
			s = rest[1:]
			continue
		}
		r, _ := hex4(rest[1:])
		if s = rest[5:]; utf16.IsSurrogate(r) && bytes.HasPrefix(s, []byte(`\u`)) {
			low, _ := hex4(s[2:])
			if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
				r, s = pair, s[6:]
			}
		}
		_, _ = out.Write(utf8.AppendRune(nil, r))
	}
}

// Quote writes text as a JSON string, escaped in this style. Invalid UTF-8 becomes U+FFFD.
func (s Style) Quote(text string) []byte {
	out := append(make([]byte, 0, len(text)+8), '"')
	for _, r := range text {
		switch {
		case r < ' ' || r == '"' || r == '\\':
			if i := strings.IndexRune(escapedBytes, r); i >= 0 {
				out = append(out, '\\', escapeLetters[i])
			} else {
				out = fmt.Appendf(out, `\u%04x`, r)
			}
		case s.ASCII && r > '~', s.HTML && (r == '<' || r == '>' || r == '&'):
			for _, unit := range utf16.AppendRune(nil, r) {
				out = fmt.Appendf(out, `\u%04x`, unit)
			}
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return append(out, '"')
}
