package freshness

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/notebook"
)

// A stamp is one string because editors spread an object over many lines. Private files are encrypted inside it, and not
// stored apart, so there is nothing to prune or move.

// A stamp is stored as one JSON string, because every editor lays an object out over many lines:
//
//	v2; source 1f0c; outputs 77ab; reads df=9e1d,c0 file:a%20b.csv=03fe; writes n=52c4
const stampVersion = "v2"

// decodeStamp takes a stamp from a later version for no evidence.
func decodeStamp(text []byte) *Stamp {
	value := rawjson.Check(text)
	if !rawjson.Raw(value).IsString() {
		return decodeVersion1(value)
	}
	s := &Stamp{Seen: true, Handle: notebook.HandleIn(value)}
	version, fields, _ := strings.Cut(rawjson.Text(value), "; ")
	if version != stampVersion {
		return &Stamp{Handle: s.Handle}
	}
	for field := range strings.SplitSeq(fields, "; ") {
		switch name, words, _ := strings.Cut(field, " "); name {
		case "source":
			s.Source = unescape(words)
		case "syntax":
			s.Syntax = unescape(words)
		case "shown":
			s.Shown = unescape(words)
		case "outputs":
			s.Outputs = unescape(words)
		case "early":
			s.Early = true
		case "keys":
			s.Keys = decodePairs(words, verbatim)
		case "unseen":
			s.Seen = false
		case "reads":
			s.Reads = decodePairs(words, parseVersion)
		case "free":
			s.Free = decodeWords(words)
		case "writes":
			s.Writes = decodePairs(words, verbatim)
		case "shares":
			s.Shares = decodePairs(words, verbatim)
		case "links":
			s.Links = decodePairs(words, verbatim)
		case "effects":
			s.Effects = decodeWords(words)
		case "packages":
			s.Packages = decodePairs(words, verbatim)
		}
	}
	return s
}

// decodeVersion1 reads the first format: an object with the same fields, whose lists are between spaces.
func decodeVersion1(object []byte) *Stamp {
	s, version := &Stamp{Seen: true, Early: true, version1: true}, 0
	for name, value := range rawjson.Scan(object) {
		switch string(name) {
		case "v":
			version, _ = rawjson.Raw(value).Int()
		case "id":
			s.Handle = rawjson.Text(value)
		case "source":
			s.Source = rawjson.Text(value)
		case "outputs":
			s.Outputs = rawjson.Text(value)
		case "unseen":
			s.Seen = string(value) != "true"
		case "reads":
			s.Reads = decodeObject(value, parseVersion)
		case "free":
			s.Free = strings.Fields(rawjson.Text(value))
		case "writes":
			s.Writes = decodeObject(value, verbatim)
		case "shares":
			s.Shares = decodeObject(value, verbatim)
		case "effects":
			s.Effects = strings.Fields(rawjson.Text(value))
		case "packages":
			s.Packages = decodeObject(value, verbatim)
		}
	}
	if version != 1 {
		return &Stamp{Handle: s.Handle}
	}
	return s
}

func verbatim(text string) string { return text }

func parseVersion(text string) (v Version) {
	v.Token, v.Cell, _ = strings.Cut(text, " ")
	return v
}

func decodeObject[T any](object []byte, parse func(string) T) map[string]T {
	m := map[string]T{}
	for name, value := range rawjson.Scan(object) {
		if name != nil {
			m[string(name)] = parse(rawjson.Text(value))
		}
	}
	return m
}

func decodeWords(text string) []string {
	words := strings.Fields(text)
	for i, word := range words {
		words[i] = unescape(word)
	}
	return words
}

func decodePairs[T any](text string, parse func(string) T) map[string]T {
	m := map[string]T{}
	for pair := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(pair, "=")
		m[unescape(name)] = parse(unescape(strings.ReplaceAll(value, ",", " ")))
	}
	return m
}

// encode returns the stamp as JSON, or nil if it says nothing.
func (s *Stamp) encode() []byte {
	if s.Handle == "" && s.Source == "" && s.Outputs == "" && len(s.Free)+len(s.Effects) == 0 {
		return nil
	}
	fields := []string{stampVersion}
	add := func(name, words string) {
		if words != "" {
			fields = append(fields, name+" "+words)
		}
	}
	add("id", escape(s.Handle))
	add("source", escape(s.Source))
	add("syntax", escape(s.Syntax))
	add("shown", escape(s.Shown))
	add("outputs", escape(s.Outputs))
	if s.Source != "" && !s.Seen {
		fields = append(fields, "unseen")
	}
	if s.Seen && s.Early {
		fields = append(fields, "early")
	}
	add("reads", encodePairs(s.Reads))
	add("keys", encodePairs(s.Keys))
	add("free", encodeWords(s.Free, " "))
	add("writes", encodePairs(s.Writes))
	add("shares", encodePairs(s.Shares))
	add("links", encodePairs(s.Links))
	add("effects", encodeWords(s.Effects, " "))
	add("packages", encodePairs(s.Packages))
	return rawjson.Style{}.Quote(strings.Join(fields, "; "))
}

func encodeWords(words []string, separator string) string {
	escaped := make([]string, len(words))
	for i, word := range words {
		escaped[i] = escape(word)
	}
	return strings.Join(escaped, separator)
}

func encodePairs[T any](m map[string]T) string {
	pairs := make([]string, 0, len(m))
	for _, name := range slices.Sorted(maps.Keys(m)) {
		pairs = append(pairs, escape(name)+"="+encodeWords(strings.Split(strings.TrimRight(fmt.Sprint(m[name]), " "), " "), ","))
	}
	return strings.Join(pairs, " ")
}

// escape percent-encodes the separators, and whatever an editor might not save as it is.
func escape(word string) string {
	var out strings.Builder
	for word != "" {
		r, size := utf8.DecodeRuneInString(word)
		if unicode.IsPrint(r) && r != utf8.RuneError && !strings.ContainsRune(" %;=,", r) {
			out.WriteString(word[:size])
		} else {
			for _, b := range []byte(word[:size]) {
				_, _ = fmt.Fprintf(&out, "%%%02X", b)
			}
		}
		word = word[size:]
	}
	return out.String()
}

func unescape(word string) string {
	if plain, err := url.PathUnescape(word); err == nil {
		return plain
	}
	return word
}
