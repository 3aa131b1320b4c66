package ansi

import (
	"strings"
	"testing"
	"unicode/utf8"
)

var shows = map[string]string{
	"a\r\nb":                         "a\nb",
	"hello\rHÉ":                      "HÉllo",
	"éé\rabc\n":                      "abc\n",
	"aé\b\bc\n\bd":                   "c\nd",
	"\x1b[1;31mred\x1b[0m\x1b[?25l":  "red",
	"\x1b]0;title\aa\x1b(Bb":         "ab",
	"\x1b]8;;u\x1b\\a\x1b]8;;\x1b\\": "a",
	"\x1b[32m10%\r\x1b[2K99%\x1b":    "99%",
}

func TestPlain(t *testing.T) {
	for text, want := range shows {
		if got := Plain(text); got != want {
			t.Errorf("Plain(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestTake(t *testing.T) {
	for text, want := range map[string]string{"abc\ndefg": "abc\n", "a\nbcdefg": "a\nbcd", "éééé": "éé", "ab": "ab"} {
		var s Screen
		s.Write(text)
		if got := s.Take(5); got != want || got+s.String() != text {
			t.Errorf("%q: took %q and left %q", text, got, s.String())
		}
	}
}

func FuzzScreen(f *testing.F) {
	for text := range shows {
		f.Add(text, uint64(1<<64-1))
		f.Add(text, uint64(0b100100))
	}
	f.Fuzz(func(t *testing.T, text string, cuts uint64) {
		plain := Plain(text)
		if strings.ContainsAny(plain, "\x1b\r\b") || strings.Count(plain, "\n") != strings.Count(text, "\n") {
			t.Fatalf("Plain(%q) = %q", text, plain)
		}
		if !utf8.ValidString(text) {
			return // a kernel's chunks are whole characters
		}
		var whole, chunked Screen
		whole.Write(text)
		taken, from := "", 0
		for i := range text {
			if cuts>>(i%64)&1 == 1 {
				chunked.Write(text[from:i])
				taken, from = taken+chunked.TakeLines(), i
			}
		}
		chunked.Write(text[from:])
		if got := taken + chunked.String(); got != whole.String() || !utf8.ValidString(got) || !utf8.ValidString(plain) {
			t.Fatalf("%q shows %q whole, %q in chunks and %q plain", text, whole.String(), got, plain)
		}
	})
}
