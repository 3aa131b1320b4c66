package htmlview

// run counts the bytes at the start of a text that fit.
func run(text string, fits func(byte) bool) (n int) {
	for n < len(text) && fits(text[n]) {
		n++
	}
	return n
}

func isDigit(c byte) bool       { return '0' <= c && c <= '9' }
func isASCIILetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isLetter(c byte) bool      { return isASCIILetter(c) || c == '_' || c >= 0x80 }
func isWordPart(c byte) bool    { return isLetter(c) || isDigit(c) }
