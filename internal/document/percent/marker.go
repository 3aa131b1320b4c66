package percent

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/notebook"
)

// A marker is "# %%", a title, the type in brackets, and the metadata as key=value or as JSON. Each more % is a level of Spyder's.

type metadata = map[string]json.RawMessage

// unparsed is the key under which jupytext keeps options that are not key=value.
const unparsed = "incorrectly_encoded_metadata"

var (
	marker      = lazyregexp.Regexp(`^\s*#\s*(?:%%(%*\s.*|)|(?:<codecell>|In\[[0-9 ]*\]:?)\s*)$`)
	tightMarker = lazyregexp.Regexp(`^\s*#\s*%%(\[.*)$`)
	cellType    = lazyregexp.Regexp(`(?i)\[(markdown|md|raw)\]`)
	bareKey     = lazyregexp.Regexp(`^[a-zA-Z_.][\w.]*$`)
	validKey    = lazyregexp.Regexp(`^[\w.@/-]+$`)
	pythonToken = lazyregexp.Regexp(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|True|False|None`)
)

func (d dialect) markerOptions(text string) (options string, isMarker bool) {
	if !strings.HasPrefix(strings.TrimSpace(text), "#") {
		return "", false
	}
	parts := marker().FindStringSubmatch(text)
	if parts == nil && !d.strict {
		parts = tightMarker().FindStringSubmatch(text)
	}
	if parts == nil {
		return "", false
	}
	return strings.TrimSpace(parts[1]), true
}

func (d dialect) readOptions(options string) (notebook.CellType, metadata) {
	title, entries := splitOptions(options)
	kind := notebook.Code
	if named := cellType().FindString(title); named != "" && (!d.strict || named == strings.ToLower(named)) {
		if kind, title = notebook.Markdown, strings.TrimSpace(strings.ReplaceAll(title, named, "")); strings.EqualFold(named, "[raw]") {
			kind = notebook.Raw
		} else if strings.EqualFold(named, "[md]") {
			entries["region_name"] = quote("md")
		}
	}
	if rest := strings.TrimLeft(title, "%"); rest != title {
		entries["cell_depth"], title = json.RawMessage(strconv.Itoa(len(title)-len(rest))), strings.TrimSpace(rest)
	}
	if title != "" {
		entries["title"] = quote(title)
	}
	return kind, entries
}

func splitOptions(options string) (title string, entries metadata) {
	at := strings.IndexAny(options, "{=")
	if at >= 0 && options[at] == '{' {
		if object := rawjson.Decode(literal(options[at:])); object.IsObject() {
			return strings.TrimSpace(options[:at]), membersOf(object)
		}
		return strings.TrimSpace(options[:at]), metadata{unparsed: quote(options[at:])}
	}
	if title = options; at >= 0 {
		title, _ = cutLastWord(options[:at])
	}
	for rest, word := cutLastWord(title); strings.HasPrefix(word, "."); rest, word = cutLastWord(title) { // as pandoc's classes do
		title = rest
	}
	return title, readPairs(options[len(title):])
}

func cutLastWord(text string) (rest, word string) {
	text = strings.TrimRight(text, " ")
	at := strings.LastIndexByte(text, ' ')
	return strings.TrimRight(text[:max(at, 0)], " "), text[at+1:]
}

// readPairs goes from the right, as a value may have spaces and = in it.
func readPairs(text string) metadata {
	entries := metadata{}
	for text = strings.TrimSpace(text); text != ""; {
		rest, key := cutLastWord(text)
		value := json.RawMessage("null")
		if !bareKey().MatchString(key) {
			rest, key, value = cutLastPair(text)
		}
		if entries[key] == nil {
			entries[key] = value
		}
		text = rest
	}
	return entries
}

func cutLastPair(text string) (rest, key string, value json.RawMessage) {
	for at := strings.LastIndexByte(text, '='); at >= 0; at = strings.LastIndexByte(text[:at], '=') {
		if rest, key = cutLastWord(text[:at]); validKey().MatchString(key) {
			if value = literal(text[at+1:]); value != nil {
				return rest, key, value
			}
		}
	}
	return "", unparsed, quote(text)
}

// literal returns a value that is written in JSON or in Python as JSON, or nil.
func literal(text string) json.RawMessage {
	return rawjson.Check([]byte(pythonToken().ReplaceAllStringFunc(text, func(token string) string {
		switch token[0] {
		case '"':
			return token
		case '\'':
			return `"` + strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `\"`, `\"`, `"`, `\"`).Replace(token[1:len(token)-1]) + `"`
		case 'N':
			return "null"
		}
		return strings.ToLower(token)
	})))
}

func membersOf(object *rawjson.Value) metadata {
	entries := metadata{}
	for key, value := range object.Members() {
		entries[key] = value.Bytes()
	}
	return entries
}

func quote(text string) json.RawMessage { return rawjson.Style{}.Quote(text) }

// writeOptions returns what follows the %% of a marker.
func writeOptions(kind notebook.CellType, entries metadata) string {
	entries = maps.Clone(entries)
	take := func(key string, fits func(string) bool) string {
		value := rawjson.Decode(entries[key])
		text := value.Text()
		if !value.IsString() || !fits(text) {
			return ""
		}
		delete(entries, key)
		return text
	}
	depth, _ := rawjson.Decode(entries["cell_depth"]).Int()
	if depth = max(min(depth, 100), 0); depth > 0 {
		delete(entries, "cell_depth")
	}
	words := []string{take("title", func(title string) bool {
		_, read := dialect{}.readOptions(title)
		return !strings.ContainsAny(title, "\r\n") && rawjson.Equal(read["title"], quote(title))
	})}
	if kind == notebook.Markdown && take("region_name", func(name string) bool { return name == "md" }) != "" {
		words = append(words, "[md]")
	} else if kind != notebook.Code {
		words = append(words, "["+string(kind)+"]")
	}
	words = append(words, take(unparsed, func(text string) bool { return !strings.ContainsAny(text, "\r\n") }))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if value := rawjson.Decode(entries[key]); strings.HasPrefix(key, ".") && string(value.Bytes()) == "null" {
			words = append(words, key)
		} else {
			words = append(words, key+"="+string(rawjson.Style{AfterColon: " ", AfterComma: " ", ASCII: true}.Encode(value, 0).Bytes()))
		}
	}
	options := strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
	if options == "" && depth == 0 {
		return ""
	}
	return strings.Repeat("%", depth) + " " + options
}
