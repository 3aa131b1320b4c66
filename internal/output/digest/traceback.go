package digest

import (
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/ansi"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/notebook"
)

// Traceback shortens an error to the failing line of each frame in the user's code, the frame that
// raised it, and the message. One that isn't IPython's is only clipped.
func Traceback(o notebook.Output) string {
	var t trace
	for _, entry := range o.Traceback {
		t.add(strings.Trim(ansi.Plain(entry), "\n"))
	}
	t.flush(true)
	text := strings.Join(t.lines, "\n")
	if value := strings.TrimSpace(ansi.Plain(o.ErrorValue)); text == "" || !strings.Contains(text, value) && !strings.Contains(text, o.ErrorName+":") {
		text = strings.TrimLeft(text+"\n"+errorMessage(o), "\n")
	}
	return textview.Clip(HideBase64(text), 800, "")
}

func errorMessage(o notebook.Output) string {
	name, value := ansi.Plain(o.ErrorName), strings.TrimSpace(ansi.Plain(o.ErrorValue))
	if name == "" || value == "" {
		return name + value
	}
	return name + ": " + value
}

type trace struct {
	lines    []string
	library  []string        // library frames since the last line
	shown    map[string]bool // the user's frames in the present exception
	repeated int             // of those, how many have come again since the last line
}

func (t *trace) add(entry string) {
	if strings.Trim(entry, "-") == "" || strings.HasSuffix(entry, "Traceback (most recent call last)") ||
		strings.HasPrefix(strings.TrimSpace(entry), "[... skipping") {
		return
	}
	place, code, isFrame := frame(entry)
	switch inside, isLibrary := libraryPlace(place); {
	case !isFrame:
		t.flush(true)
		t.lines, t.shown = append(t.lines, entry), nil
	case isLibrary:
		t.library = append(t.library, inside+code)
	case t.shown[place+code]:
		t.repeated, t.library = t.repeated+len(t.library)+1, nil
	default:
		t.flush(false)
		if t.shown == nil {
			t.shown = map[string]bool{}
		}
		t.lines, t.shown[place+code] = append(t.lines, place+code), true
	}
}

// flush says how many frames were left out. The last library frame may be the one that raised.
func (t *trace) flush(keepLast bool) {
	if t.repeated > 0 {
		t.lines = append(t.lines, "  … "+textview.Count(t.repeated, "repeated frame"))
	}
	n := len(t.library)
	if keepLast && n > 0 {
		n--
	}
	if n > 0 {
		t.lines = append(t.lines, "  … "+textview.Count(n, "library frame"))
	}
	t.lines, t.library, t.repeated = append(t.lines, t.library[n:]...), nil, 0
}

// libraryPlace recognises the heading of a frame in installed code, and drops where it is installed.
func libraryPlace(place string) (string, bool) {
	for _, folder := range [...]string{"-packages/", `-packages\`, `\Lib\`} {
		if _, inside, found := strings.Cut(place, folder); found {
			return "File " + inside, true
		}
	}
	if _, versioned, found := strings.Cut(place, "lib/python"); found {
		return "File " + versioned[strings.IndexByte(versioned, '/')+1:], true
	}
	return place, strings.Contains(place, ".pyx") || strings.Contains(place, ".pxi")
}

// frame splits an IPython frame into its heading and the line that its arrow points to.
func frame(entry string) (place, code string, ok bool) {
	place, rest, _ := strings.Cut(entry, "\n")
	if word, _, _ := strings.Cut(place, " "); strings.HasSuffix(word, ":") {
		return "", "", false // "SomeError: …", whose message may hold arrows of its own
	}
	if file, function, found := strings.Cut(place, " in "); found {
		function, _, _ = strings.Cut(function, "(")
		place = strings.TrimSpace(file + " in " + function)
	}
	for line := range strings.Lines(rest) {
		arrow, after, _ := strings.Cut(line, "> ")
		number, code, _ := strings.Cut(strings.TrimSpace(after), " ")
		if strings.Trim(arrow, "-") != "" || number == "" || strings.Trim(number, "0123456789") != "" {
			continue
		}
		if strings.HasPrefix(code, "'Could not get source") {
			return place, "", true
		}
		return place, "\n    " + textview.Shorten(code, 200), true
	}
	compiled := strings.Contains(place, ".pyx in ") || strings.Contains(place, ".pxi in ")
	return place, "", compiled || strings.HasPrefix(place, "File ") && strings.Contains(place, ", in ")
}
