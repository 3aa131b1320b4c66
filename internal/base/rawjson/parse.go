package rawjson

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strconv"
	"unicode/utf8"
)

// A SyntaxError says where a text stops being JSON.
type SyntaxError struct {
	Offset    int
	Message   string
	Truncated bool // the text ended in the middle of a value
	TooDeep   bool
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("%s at byte %d", e.Message, e.Offset) }

// A Document is a parsed text: its value, the white space round it and the style it is written in.
type Document struct {
	Before, After []byte
	Root          *Value
	Style         Style
}

// Parse checks all of data in one pass. Containers down to the level `eager` are split in that same
// pass; deeper ones are split when they are first looked into. The result points into data.
func Parse(data []byte, eager, maxDepth int) (*Document, error) {
	p := parser{data: data, maxDepth: maxDepth}
	doc := &Document{Before: p.space()}
	root, err := p.value(0, max(eager, 1))
	if err != nil {
		return nil, err
	}
	if doc.After = p.space(); p.pos < len(data) {
		return nil, p.fail("the end of the text")
	}
	doc.Root, doc.Style = root, styleOf(root)
	doc.Style.ASCII = p.escapedUnicode && p.seen&highBits == 0
	doc.Style.HTML = p.escapedHTML
	return doc, nil
}

// Check returns data without the white space round it, or nil if it is not JSON.
func Check(data []byte) []byte {
	p := parser{data: bytes.Trim(data, " \t\r\n"), maxDepth: 10_000}
	if _, err := p.value(0, -1); err != nil || p.pos < len(p.data) {
		return nil
	}
	return p.data
}

// Decode parses a text that is only going to be read. It returns nil if that is not JSON.
func Decode(data []byte) *Value {
	doc, err := Parse(data, 1, 10_000)
	if err != nil {
		return nil
	}
	return doc.Root
}

type parser struct {
	checked  bool // the text is known to be JSON
	data     []byte
	pos      int
	maxDepth int
	stack    []item // items of the containers being split, so that each gets one exact allocation

	seen                        uint64 // all string bytes, ORed
	escapedUnicode, escapedHTML bool
}

func (p *parser) fail(want string) error {
	if p.pos >= len(p.data) {
		return &SyntaxError{Offset: len(p.data), Message: "expected " + want, Truncated: true}
	}
	found, _ := utf8.DecodeRune(p.data[p.pos:])
	return &SyntaxError{Offset: p.pos, Message: fmt.Sprintf("expected %s, found %q", want, found)}
}

func (p *parser) peek() byte {
	if p.pos < len(p.data) {
		return p.data[p.pos]
	}
	return 0
}

func (p *parser) space() []byte {
	rest, n := p.data[p.pos:], 0
	for n < len(rest) && (rest[n] == ' ' || rest[n] == '\n' || rest[n] == '\r' || rest[n] == '\t') {
		n++
	}
	p.pos += n
	return rest[:n]
}

// value reads the value at p.pos, which lies inside `depth` containers. Past the eager level it
// only checks, and returns nil.
func (p *parser) value(depth, eager int) (v *Value, err error) {
	start := p.pos
	if depth <= eager {
		v = &Value{}
	}
	switch p.peek() {
	case '{', '[':
		err = p.container(v, depth, eager)
	case '"':
		err = p.string()
	default:
		err = p.scalar()
	}
	if v != nil && err == nil {
		v.raw = p.data[start:p.pos]
	}
	return v, err
}

func (p *parser) container(v *Value, depth, eager int) error {
	if depth >= p.maxDepth {
		return &SyntaxError{Offset: p.pos, Message: "nested too deeply", TooDeep: true}
	}
	end, split, base := closer(p.peek()), depth < eager, len(p.stack)
	p.pos++
	space := p.space()
	for more := p.peek() != end; more; {
		it, err := p.item(end == '}', depth+1, eager)
		if err != nil {
			return err
		}
		it.before, space = space, p.space()
		if more = p.peek() == ','; more {
			p.pos++
			it.after, space = space, p.space()
		} else if p.peek() != end {
			return p.fail(fmt.Sprintf("',' or '%c'", end))
		}
		if split {
			p.stack = append(p.stack, it)
		}
	}
	p.pos++
	if split {
		v.items, v.tail, v.open = append([]item(nil), p.stack[base:]...), space, true
		p.stack = p.stack[:base]
	}
	return nil
}

func (p *parser) item(member bool, depth, eager int) (it item, err error) {
	if it.key, err = p.key(member); err != nil {
		return it, err
	}
	if member && depth <= eager && bytes.IndexByte(it.key, '\\') < 0 {
		it.plain = bytes.LastIndexByte(it.key, '"')
	}
	it.value, err = p.value(depth, eager)
	return it, err
}

// key reads from a member's opening quote up to its value.
func (p *parser) key(member bool) ([]byte, error) {
	start := p.pos
	if !member {
		return nil, nil
	}
	if p.peek() != '"' {
		return nil, p.fail("a key in double quotes")
	}
	if err := p.string(); err != nil {
		return nil, err
	}
	if p.space(); p.peek() != ':' {
		return nil, p.fail("':'")
	}
	p.pos++
	p.space()
	return p.data[start:p.pos], nil
}

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// special reports whether any of eight bytes is a quote, a backslash or a control character.
func special(w uint64) bool {
	quote, slash := w^(lowBits*'"'), w^(lowBits*'\\')
	return ((w-lowBits*' ')&^w|(quote-lowBits)&^quote|(slash-lowBits)&^slash)&highBits != 0
}

func (p *parser) string() error {
	if p.checked {
		return p.skipString()
	}
	for p.pos++; ; {
		rest, seen := p.data[p.pos:], p.seen
		for len(rest) >= 8 {
			w := binary.LittleEndian.Uint64(rest)
			if special(w) {
				break
			}
			rest, seen = rest[8:], seen|w
		}
		for len(rest) > 0 && rest[0] >= ' ' && rest[0] != '"' && rest[0] != '\\' {
			rest, seen = rest[1:], seen|uint64(rest[0])
		}
		p.pos, p.seen = len(p.data)-len(rest), seen
		switch p.peek() {
		case '"':
			p.pos++
			return nil
		case '\\':
			if err := p.escape(); err != nil {
				return err
			}
		default:
			return p.fail("a closing quote")
		}
	}
}

// skipString looks only for the closing quote, which has an even number of backslashes before it.
func (p *parser) skipString() error {
	for p.pos++; ; {
		before, _, found := bytes.Cut(p.data[p.pos:], []byte{'"'})
		if p.pos += len(before); !found {
			return p.fail("a closing quote")
		}
		if p.pos++; (len(before)-len(bytes.TrimRight(before, `\`)))%2 == 0 {
			return nil
		}
	}
}

func (p *parser) escape() error {
	p.pos++
	switch p.peek() {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		p.pos++
		return nil
	case 'u':
		if p.pos+5 > len(p.data) {
			p.pos = len(p.data)
			break
		}
		if r, ok := hex4(p.data[p.pos+1:]); ok {
			p.pos += 5
			p.escapedUnicode = p.escapedUnicode || r >= utf8.RuneSelf
			p.escapedHTML = p.escapedHTML || r == '<' || r == '>'
			return nil
		}
	}
	return p.fail(`an escape such as \n or \u00e9`)
}

func hex4(b []byte) (rune, bool) {
	n, err := strconv.ParseUint(string(b[:4]), 16, 16)
	return rune(n), err == nil
}

func (p *parser) scalar() error {
	rest := p.data[p.pos:]
	for _, word := range [...]string{"null", "true", "false", "NaN", "Infinity", "-Infinity"} {
		if bytes.HasPrefix(rest, []byte(word)) {
			p.pos += len(word)
			return nil
		}
		if len(rest) < len(word) && word[:len(rest)] == string(rest) {
			p.pos = len(p.data)
			return p.fail("a value")
		}
	}
	return p.number()
}

func (p *parser) number() error {
	p.skip('-', '-')
	if !p.skip('0', '0') && !p.digits() {
		return p.fail("a value")
	}
	if p.skip('.', '.') && !p.digits() {
		return p.fail("a digit")
	}
	if p.skip('e', 'E') {
		if p.skip('+', '-'); !p.digits() {
			return p.fail("a digit")
		}
	}
	return nil
}

func (p *parser) skip(a, b byte) bool {
	found := p.peek() == a || p.peek() == b
	if found {
		p.pos++
	}
	return found
}

func (p *parser) digits() bool {
	start := p.pos
	for c := p.peek(); '0' <= c && c <= '9'; c = p.peek() {
		p.pos++
	}
	return p.pos > start
}
