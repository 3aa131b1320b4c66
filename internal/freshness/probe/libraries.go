package probe

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
)

//go:embed libraries.toml
var librariesText []byte

// descriptions has the table of each library, and the patterns that stand above the tables.
var descriptions = sync.OnceValue(func() (all map[string]any) {
	if err := toml.Unmarshal(librariesText, &all); err != nil {
		panic(err)
	}
	return all
})

// A Library is the description of one, as far as the text of a cell can be judged by it.
type Library struct {
	Name     string
	Standard bool // it comes with Python
	fields   map[string]any
}

func table(name string) map[string]any {
	fields, _ := descriptions()[name].(map[string]any)
	return fields
}

var standardModules = sync.OnceValue(func() []string { return Library{fields: table("standard")}.words("modules") })

var owners = sync.OnceValue(func() map[string]string {
	owners := map[string]string{}
	for _, module := range standardModules() {
		owners[module] = "standard"
	}
	for name := range descriptions() {
		if fields := table(name); fields != nil && name != "standard" && name != "magics" {
			for _, module := range append(Library{fields: fields}.words("modules"), name) {
				owners[module] = name
			}
		}
	}
	return owners
})

// LibraryOf returns the description for a dotted name, and false if there is none.
func LibraryOf(dotted string) (Library, bool) {
	module, _, _ := strings.Cut(dotted, ".")
	name, described := owners()[module]
	standard := slices.Contains(standardModules(), module)
	if name == "standard" || !described {
		return Library{module, standard, table(name)}, described
	}
	return Library{name, standard, table(name)}, true
}

func (l Library) words(field string) []string {
	text, _ := l.fields[field].(string)
	return strings.Fields(text)
}

var patterns sync.Map

// matches tries a pattern on each part of a dotted name.
func matches(pattern any, dotted string) bool {
	text, _ := pattern.(string)
	compiled, known := patterns.Load(text)
	if !known {
		compiled = regexp.MustCompile(`(^|\.)(` + strings.ReplaceAll(text, "\\\n", "") + `)($|\.)`)
		patterns.Store(text, compiled)
	}
	return text != "" && compiled.(*regexp.Regexp).MatchString(dotted)
}

// Uses lists the libraries whose options it goes by.
func (l Library) Uses() []string { return l.words("uses") }

// Stateful reports whether a call may change state that can't be seen.
func (l Library) Stateful(dotted string) bool { return matches(l.fields["stateful"], dotted) }

// Watches reports whether a call or an assignment sets only options that the probe compares.
func (l Library) Watches(dotted string) bool { return matches(l.fields["watched"], dotted) }

// Options lists the names of those options.
func (l Library) Options() (names []string) {
	for _, library := range append(l.Uses(), l.Name) {
		families, _ := table(library)["options"].([]any)
		for _, family := range families {
			names = append(names, family.(map[string]any)["name"].(string))
		}
	}
	return names
}

// Sets reports whether any other call or assignment through the library may be a setting.
func (l Library) Sets(dotted string, assigns, dropped bool) bool {
	last := dotted[strings.LastIndex(dotted, ".")+1:]
	return assigns || matches(descriptions()["setters"], last) || dropped && !matches(l.fields["inert"], dotted)
}

// InertImport reports whether importing a module or a member is known to set nothing.
func InertImport(dotted string) bool {
	_, described := LibraryOf(dotted)
	return described && !strings.HasPrefix(dotted, "__future__") && !strings.Contains(dotted, ".enable_")
}

// InertMagic reports whether a magic, named without its %, sets nothing.
func InertMagic(name string) bool { return matches(table("magics")["inert"], name) }
