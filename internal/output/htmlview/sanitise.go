package htmlview

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/notebook"
)

// The sanitiser is our own because bluemonday would add 3.5 ms to every command's start. It is an allow-list, repeated until
// its output parses to itself.

// Elements that are in neither list give way to their content.
const (
	keptElements = " a abbr b blockquote br caption cite code dd del details div dl dt em figcaption figure h1 h2 h3 h4 h5 h6 hr i img ins " +
		"kbd li mark ol p pre q s samp small strong sub summary sup table tbody td tfoot th thead tr u ul var "
	droppedElements = " annotation audio button canvas datalist embed iframe noembed noframes noscript object script select style svg template textarea " +
		"title video "
)

// among reports whether a word is in a list that has a space before and after each.
func among(list, word string) bool { return word != "" && strings.Contains(list, " "+word+" ") }

// A sanitiser writes a tree anew, with only the elements and attributes that it knows.
type sanitiser struct {
	strings.Builder
	Options
	attachments map[string]notebook.Bundle
	formulas    formulas
	final       bool // only then are links resolved, code coloured and formulas set
	inLink      bool
}

// clean fails for what nests too deeply. Leaving an element out can change how a browser nests the rest, and a stray end tag would
// close an element of the page, so it goes on until the text parses to itself.
func (s *sanitiser) clean(fragment string) (string, bool) {
	for range 5 {
		nodes, err := html.ParseFragment(strings.NewReader(fragment), &html.Node{Type: html.ElementNode, Data: "section", DataAtom: atom.Section})
		if err != nil {
			break
		}
		next := s.write(nodes)
		if next == fragment {
			s.final = true
			return s.write(nodes), true
		}
		fragment = next
	}
	return "", false
}

func (s *sanitiser) write(nodes []*html.Node) string {
	s.Reset()
	for _, n := range nodes {
		s.node(n)
	}
	return s.String()
}

func (s *sanitiser) node(n *html.Node) {
	switch {
	case n.Type == html.TextNode && s.final:
		s.WriteString(s.formulas.set(n.Data))
	case n.Type == html.TextNode:
		s.WriteString(html.EscapeString(n.Data))
	case n.Type != html.ElementNode || among(droppedElements, n.Data):
	case n.Data == "input" && attribute(n, "type") == "checkbox" && hasAttribute(n, "disabled"): // of a task list
		s.WriteString(map[bool]string{true: "☑", false: "☐"}[hasAttribute(n, "checked")])
	case n.Namespace != "" || !among(keptElements, n.Data):
		s.children(n)
	case s.final && n.Data == "a":
		s.link(n)
	case s.final && n.Data == "img":
		s.image(n)
	case s.final && n.Data == "pre" && n.FirstChild != nil && n.FirstChild == n.LastChild && n.FirstChild.Data == "code":
		s.WriteString(string(Code(strings.TrimPrefix(attribute(n.FirstChild, "class"), "language-"), s.formulas.restore(textOf(n)))))
	case s.final && n.Data == "code":
		s.WriteString("<code>" + escape(s.formulas.restore(textOf(n))) + "</code>")
	default:
		s.element(n)
	}
}

func (s *sanitiser) children(n *html.Node) {
	for child := range n.ChildNodes() {
		s.node(child)
	}
}

func (s *sanitiser) element(n *html.Node) {
	s.WriteString("<" + n.Data)
	for _, a := range n.Attr {
		if allowed(a) || !s.final && among(" a.href img.src img.alt img.width code.class ", n.Data+"."+a.Key) {
			fmt.Fprintf(s, ` %s="%s"`, a.Key, html.EscapeString(a.Val))
		}
	}
	s.WriteString(">")
	if n.Data == "pre" {
		s.WriteString("\n") // which a parser drops
	}
	if !among(" br hr img ", n.Data) {
		s.children(n)
		s.WriteString("</" + n.Data + ">")
	}
}

func allowed(a html.Attribute) bool {
	switch a.Key {
	case "colspan", "rowspan", "start":
		return smallNumber(a.Val) > 0
	case "align":
		return a.Val == "left" || a.Val == "center" || a.Val == "right"
	}
	return false
}

func smallNumber(text string) int {
	n, err := strconv.ParseUint(strings.TrimSuffix(text, "px"), 10, 12)
	if err != nil {
		return 0
	}
	return int(n)
}

func (s *sanitiser) link(n *html.Node) {
	target, _ := s.resolve(attribute(n, "href"), s.Link)
	if target == "" || s.inLink {
		s.children(n)
		return
	}
	s.inLink = true
	s.WriteString(openLink(target))
	s.children(n)
	s.WriteString("</a>")
	s.inLink = false
}

func openLink(target string) string {
	return `<a href="` + escape(target) + `" rel="noopener noreferrer nofollow">`
}

// resolve returns "" for an address that a page may not point to.
func (s *sanitiser) resolve(address string, relative func(string) string) (target string, remote bool) {
	u, err := url.Parse(strings.TrimSpace(s.formulas.restore(address)))
	switch {
	case err != nil:
	case u.Scheme == "mailto" || u.Host != "" && (u.Scheme == "https" || u.Scheme == "http"):
		return u.String(), true
	case u.Scheme == "" && u.Host == "" && u.Path != "" && relative != nil:
		return relative(u.Path), false
	}
	return "", false
}

// image names a picture on another host and doesn't load it, as that would tell the host who is reading.
func (s *sanitiser) image(n *html.Node) {
	address, alt := attribute(n, "src"), s.formulas.restore(attribute(n, "alt"))
	source, remote := s.embedded(address), false
	if source == "" {
		source, remote = s.resolve(address, s.Image)
	}
	label := "[picture: " + escape(textview.Shorten(cmp.Or(alt, address), 80)) + "]"
	switch {
	case source != "" && !remote:
		s.WriteString(img(source, alt, smallNumber(attribute(n, "width")), 0))
	case remote && !s.inLink:
		s.WriteString(openLink(source) + label + "</a>")
	default:
		s.WriteString(label)
	}
}

// embedded returns the data URI of an attachment or of an inline picture, or "".
func (s *sanitiser) embedded(address string) string {
	if s.Len() > maxEmbedded { // one attachment may be named many times
		return ""
	}
	if name, ok := strings.CutPrefix(address, "attachment:"); ok {
		plain, err := url.PathUnescape(name)
		if s.Attachment != nil {
			return cmp.Or(s.Attachment(name), s.Attachment(plain))
		}
		if err == nil && s.attachments[name] == nil {
			name = plain
		}
		return dataURI(Picture(s.redactedData(s.attachments[name])))
	}
	header, encoded, _ := strings.Cut(address, ";base64,")
	if mediaType, ok := strings.CutPrefix(header, "data:"); ok && among(pictureTypes, mediaType) {
		if content, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(encoded), "")); err == nil {
			return dataURI(mediaType, content)
		}
	}
	return ""
}

func attribute(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

func hasAttribute(n *html.Node, name string) bool {
	return slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == name })
}

func textOf(n *html.Node) string {
	var text strings.Builder
	for d := range n.Descendants() {
		if d.Type == html.TextNode {
			text.WriteString(d.Data)
		}
	}
	return text.String()
}
