package secret

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
)

// RedactJSON redacts the strings and names in JSON, and leaves every other byte as it is.
func (s *Set) RedactJSON(text []byte) []byte {
	if s == nil {
		return text
	}
	var out []byte
	done, binary := 0, false
	for at := 0; at < len(text); at++ {
		if text[at] != '"' {
			binary = binary && strings.IndexByte(": \t\r\n", text[at]) >= 0
			continue
		}
		end := endOfString(text, at)
		var plain string
		if binary || json.Unmarshal(text[at:end], &plain) != nil {
			at, binary = end-1, false
			continue
		}
		if clean := s.Redact(plain); clean != plain {
			quoted, _ := json.Marshal(clean)
			out, done = append(append(out, text[done:at]...), quoted...), end
		}
		at, binary = end-1, isBinary(plain)
	}
	if out == nil {
		return text
	}
	return append(out, text[done:]...)
}

func endOfString(text []byte, start int) int {
	for at := start + 1; at < len(text); at++ {
		switch text[at] {
		case '\\':
			at++
		case '"':
			return at + 1
		}
	}
	return len(text)
}

// isBinary recognises the media types that are stored in base64, which may spell a value by chance.
func isBinary(mediaType string) bool {
	return strings.HasPrefix(mediaType, "image/") && !strings.Contains(mediaType, "svg") || mediaType == "application/pdf"
}

// RedactAll returns a value with the text and JSON in its exported fields redacted, at any depth. It
// copies what it changes. A named string type is taken for a fixed set of words, and is left alone.
func RedactAll[T any](s *Set, value T) T {
	if s != nil {
		s.scrub(reflect.ValueOf(&value).Elem())
	}
	return value
}

// scrub redacts a variable that is the caller's own, and reports whether that changed it.
func (s *Set) scrub(v reflect.Value) (changed bool) {
	if v.Kind() == reflect.Struct {
		for i := range v.NumField() {
			f := v.Type().Field(i)
			open := f.IsExported() || f.Anonymous && f.Type.Kind() == reflect.Struct
			changed = open && f.Tag.Get("json") != "-" && s.scrub(v.Field(i)) || changed
		}
		return changed
	}
	clean, changed := s.scrubbed(v)
	if changed {
		v.Set(clean)
	}
	return changed
}

func (s *Set) scrubbed(v reflect.Value) (clean reflect.Value, changed bool) {
	switch t := v.Type(); {
	case v.IsZero():
	case t == reflect.TypeFor[string]():
		text := s.Redact(v.String())
		return reflect.ValueOf(text), text != v.String()
	case t == reflect.TypeFor[json.RawMessage]():
		text := s.RedactJSON(v.Bytes())
		return reflect.ValueOf(json.RawMessage(text)), !bytes.Equal(text, v.Bytes())
	case t.Kind() == reflect.Pointer:
		clean = copyOf(v.Elem())
		return clean.Addr(), s.scrub(clean)
	case t.Kind() == reflect.Interface:
		clean = copyOf(v.Elem())
		return clean, s.scrub(clean)
	case t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		clean = reflect.AppendSlice(reflect.Zero(t), v)
		for i := range clean.Len() {
			changed = s.scrub(clean.Index(i)) || changed
		}
	case t.Kind() == reflect.Map:
		clean = reflect.MakeMap(t)
		for key, item := range v.Seq2() {
			key, item = copyOf(key), copyOf(item)
			if key.Kind() != reflect.String || !isBinary(key.String()) {
				changed = s.scrub(item) || changed
			}
			changed = s.scrub(key) || changed
			clean.SetMapIndex(key, item)
		}
	}
	return clean, changed
}

func copyOf(v reflect.Value) reflect.Value {
	c := reflect.New(v.Type()).Elem()
	c.Set(v)
	return c
}
