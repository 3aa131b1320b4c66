package secret

import (
	"strings"
	"testing"
)

func FuzzRedaction(f *testing.F) {
	f.Add("a ${credentials.KEY} p@ss w0rd/é 12", "p%40ss... b", uint(7))
	f.Fuzz(func(t *testing.T, before, after string, size uint) {
		const value = "p@ss w0rd/é 12345"
		set, text := (*Set)(nil).With("KEY", value), before+value+after
		whole := set.Redact(text)
		if strings.Contains(whole, value) {
			t.Errorf("got %q", whole)
		}
		r, pieces := Redactor{Set: set}, ""
		for rest := text; rest != ""; {
			n := min(int(size%16)+1, len(rest))
			pieces, rest = pieces+r.Write(rest[:n]), rest[n:]
		}
		if pieces += r.Flush(); pieces != whole {
			t.Errorf("in pieces %q, and whole %q", pieces, whole)
		}
		for _, name := range Names(text) {
			if CheckName(name) != nil || !strings.Contains(text, Placeholder(name)) {
				t.Errorf("%q is taken for a name", name)
			}
		}
	})
}
