package setup

import (
	"strings"
	"testing"
)

func TestAttributesKeepWhatIsThere(t *testing.T) {
	expand := strings.NewReplacer("OURS", attributesLine).Replace
	for _, c := range [][4]string{ // before, installed, removed again, rival
		{"", "OURS\n", "", ""},
		{"*.png binary", "*.png binary\nOURS\n", "*.png binary\n", ""},
		{"* text=auto\r\n", "* text=auto\r\nOURS\r\n", "* text=auto\r\n", ""},
		{"OURS\n*.ipynb filter=strip\n", "OURS\n*.ipynb filter=strip\n", "*.ipynb filter=strip\n", ""},
		{"OURS\n*.ipynb\tmerge=other\n", "*.ipynb\tmerge=other\nOURS\n", "*.ipynb\tmerge=other\n", "*.ipynb merge=other"},
		{"# OURS\n", "# OURS\nOURS\n", "# OURS\n", ""},
	} {
		installed, rival := withAttributes(expand(c[0]), true)
		again, _ := withAttributes(installed, true)
		removed, _ := withAttributes(installed, false)
		if installed != expand(c[1]) || again != installed || removed != expand(c[2]) || rival != c[3] {
			t.Errorf("%q: installed %q, again %q, removed %q, rival %q", c[0], installed, again, removed, rival)
		}
	}
}
