package digest

import (
	"strings"
	"testing"

	"github.com/nbkeel/nbkeel/notebook"
)

func FuzzTracebackIsPlainText(f *testing.F) {
	f.Add("\x1b[31m------\x1b[39m|\x1b[31mE\x1b[39m  Traceback (most recent call last)|Cell In[1], line 2\n      1 a\n----> 2 f()\n" +
		"|File /x/site-packages/p.py:3, in f()\n----> 3 raise\n|E: no")
	f.Add("data:image/png;base64," + strings.Repeat("QUJD", 300))
	f.Fuzz(func(t *testing.T, frames string) {
		if text := Traceback(notebook.Output{Type: notebook.Error, ErrorName: "E", Traceback: strings.Split(frames, "|")}); strings.Contains(text, "\x1b") {
			t.Errorf("got %q", text)
		}
		if hidden := HideBase64(frames); len(hidden) > len(frames) || HideBase64(hidden) != hidden {
			t.Errorf("base64 is hidden as %q", hidden)
		}
	})
}
