package textview

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/nbkeel/nbkeel/internal/base/fault"
)

func numbered(format string, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

var longTexts = map[string]string{
	"lines":         "first\n" + numbered("line %d\n", 2000) + "last\n",
	"one line":      "first" + numbered("é%d ", 2000) + "last\n",
	"a long middle": "first\n" + numbered("語%d", 2000) + "\nlast\n",
}

func TestPagesFitAndLoseNothing(t *testing.T) {
	for name, text := range longTexts {
		joined, pictures := "", 0
		for number := 1; ; number++ {
			p := &Page{Audience: Tools, Budget: 500}
			p.Text(text)
			for range 20 {
				p.Picture("p", "p.png")
			}
			if err := p.Turn(number); fault.Is(err, fault.Usage) {
				break
			}
			if Tokens(p.String()) > p.Budget || len(p.Pictures()) > picturesPerPage || !utf8.ValidString(p.String()) {
				t.Fatalf("%s: page %d has %d tokens and %d pictures", name, number, Tokens(p.String()), len(p.Pictures()))
			}
			body, _, _ := strings.Cut(p.String(), fmt.Sprintf("[page %d of ", number))
			joined, pictures = joined+body, pictures+len(p.Pictures())
		}
		if strings.ReplaceAll(joined, "\n", "") != strings.ReplaceAll(text, "\n", "")+strings.Repeat("[p]", 20) || pictures != 20 {
			t.Errorf("%s: the pages don't add up to the text", name)
		}
	}
}

func TestTinyBudget(t *testing.T) {
	p := &Page{Budget: 1}
	p.Text("語語")
	if err := p.Turn(2); err != nil || p.String() != "語\n[page 2 of 2]\n" {
		t.Errorf("got %q, %v", p, err)
	}
}

func TestFitAndClipKeepBothEnds(t *testing.T) {
	for name, text := range longTexts {
		p := &Page{Budget: 500, More: "; ask"}
		p.Text(text)
		p.Fit()
		for how, got := range map[string]string{"Fit": p.String(), "Clip": Clip(text, 480, "; ask")} {
			if n := Tokens(got); n > 500 || n < 300 || !utf8.ValidString(got) ||
				!strings.HasPrefix(got, "first") || !strings.HasSuffix(got, "last\n") || !strings.Contains(got, "left out; ask]") {
				t.Errorf("%s of %s gave %d tokens: %q", how, name, n, got)
			}
		}
	}
}

func TestFitBoundsPictures(t *testing.T) {
	for n, want := range map[int]int{8: 8, 9: 8} {
		p := &Page{Audience: Tools, Budget: 500}
		for range n {
			p.Picture("p", "p.png")
		}
		if p.Fit(); len(p.Pictures()) != want || strings.Contains(p.String(), "left out") != (n > want) {
			t.Errorf("%d pictures: got %q", n, p)
		}
	}
}

func TestWording(t *testing.T) {
	for _, test := range [][2]string{
		{Clip("short", 5, ""), "short"},
		{Clip("no budget", 0, ""), "no budget"},
		{Clip(strings.Repeat("aaaa\n", 10), 5, ""), "aaaa\n[… 8 lines left out]\naaaa\n"},
		{Clip(strings.Repeat("a", 20)+"\n\n"+strings.Repeat("a", 20), 2, ""), "aaa\n[… 36 bytes left out]\naaa"},
		{Shorten(" ééé ", 2), "éé …"},
		{Shorten("a\nb", 9), "a …"},
		{Count(1, "cell") + ", " + Count(1002003, "cell"), "1 cell, 1,002,003 cells"},
		{Word("a/é.ipynb") + " " + Word("it's") + " " + Word(""), `a/é.ipynb 'it'\''s' ''`},
	} {
		if test[0] != test[1] {
			t.Errorf("got %q, want %q", test[0], test[1])
		}
	}
}
