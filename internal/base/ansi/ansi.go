// Package ansi turns text written for a terminal into the text that a reader ends up seeing.
package ansi

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Screen applies carriage returns and backspaces as JupyterLab does, across any chunking.
type Screen struct {
	KeepCRLF bool // a line that was ended with "\r\n" keeps that ending

	text     []byte
	line     int // where the last line starts
	cursor   int
	returned bool // the last character was a carriage return
}

// Write adds a chunk.
func (s *Screen) Write(chunk string) {
	s.text = slices.Grow(s.text, len(chunk)) // line by line, a large chunk would be copied five times over
	for chunk != "" {
		n := strings.IndexAny(chunk, "\r\n\b")
		if n < 0 {
			s.put(chunk)
			s.returned = false
			return
		}
		s.put(chunk[:n])
		switch chunk[n] {
		case '\r':
			s.cursor = s.line
		case '\n':
			if s.KeepCRLF && s.returned && n == 0 {
				s.text = append(s.text, '\r')
			}
			s.text = append(s.text, '\n')
			s.line, s.cursor = len(s.text), len(s.text)
		case '\b':
			_, size := utf8.DecodeLastRune(s.text[s.line:s.cursor])
			s.text = slices.Delete(s.text, s.cursor-size, s.cursor)
			s.cursor -= size
		}
		chunk, s.returned = chunk[n+1:], chunk[n] == '\r'
	}
}

func (s *Screen) put(plain string) {
	end := s.cursor
	for range plain {
		if end == len(s.text) {
			break
		}
		_, size := utf8.DecodeRune(s.text[end:])
		end += size
	}
	s.text = slices.Replace(s.text, s.cursor, end, []byte(plain)...)
	s.cursor += len(plain)
}

// Len is the size of the text in bytes.
func (s *Screen) Len() int { return len(s.text) }

func (s *Screen) String() string { return string(s.text) }

// Take removes at most n bytes from the front, up to a line's end if there is one, and returns them.
func (s *Screen) Take(n int) string {
	if n >= len(s.text) {
		n = len(s.text)
	} else if i := bytes.LastIndexByte(s.text[:n], '\n'); i >= n/2 {
		n = i + 1
	}
	for n > 0 && n < len(s.text) && !utf8.RuneStart(s.text[n]) {
		n--
	}
	taken := string(s.text[:n])
	s.text = slices.Delete(s.text, 0, n)
	s.line, s.cursor = max(s.line-n, 0), max(s.cursor-n, 0)
	return taken
}

// TakeLines removes and returns the lines that are finished, and so can no longer be overwritten.
func (s *Screen) TakeLines() string { return s.Take(s.line) }

// Plain returns what a whole text shows, with no escape sequences.
func Plain(text string) string {
	if text = StripANSI(text); !strings.ContainsAny(text, "\r\b") {
		return text
	}
	var s Screen
	s.Write(text)
	return s.String()
}

// StripANSI removes escape sequences: colours, cursor moves, titles and links.
func StripANSI(text string) string {
	before, rest, found := strings.Cut(text, "\x1b")
	if !found {
		return text
	}
	var out strings.Builder
	for found {
		out.WriteString(before)
		before, rest, found = strings.Cut(rest[sequenceLength(rest):], "\x1b")
	}
	return out.String() + before
}

// sequenceLength measures the sequence that follows an escape character.
func sequenceLength(s string) int {
	if strings.HasPrefix(s, "]") {
		n := strings.IndexAny(s, "\a\x1b\n")
		if n >= 0 && s[n] == '\a' {
			n++
		}
		return max(n, 1)
	}
	n, parameters := 0, byte('/')
	if strings.HasPrefix(s, "[") {
		n, parameters = 1, '?'
	}
	for n < len(s) && ' ' <= s[n] && s[n] <= parameters {
		n++
	}
	if n < len(s) && '0' <= s[n] && s[n] <= '~' {
		n++
	}
	return n
}
