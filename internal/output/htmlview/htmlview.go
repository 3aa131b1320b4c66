// Package htmlview turns notebooks, outputs, verdicts and differences into HTML, for the web app and for
// the files of verify --html and diff --html. All that it is given is untrusted.
package htmlview

import (
	"embed"
	"io/fs"
	"sync"
)

//go:embed css
var styles embed.FS

// CSS returns the style sheet of all that this package writes, with the type and the colours of every page.
var CSS = sync.OnceValue(func() string { return Join(styles, "css/*.css") })

// Join returns the embedded files that fit a pattern, in the order of their names.
func Join(files fs.FS, pattern string) (all string) {
	names, _ := fs.Glob(files, pattern)
	for _, name := range names {
		text, _ := fs.ReadFile(files, name)
		all += string(text) + "\n"
	}
	return all
}
