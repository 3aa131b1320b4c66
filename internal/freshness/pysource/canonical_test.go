package pysource

import (
	"reflect"
	"testing"
)

func TestCanonicalise(t *testing.T) {
	for _, c := range []struct {
		one, other string
		same       bool
	}{
		{"x=[1,2]", "# a list\nx = [\n  1,  # one\n  2,\n]\n", true},
		{"f('a', (b))", "f(\n\"a\", \\\n b,)", true},
		{"if a: b", "if (a):\n\n\tb", true},
		{"from a import (b,\n c)", "from a import b, c", true},
		{"%time f()\n!ls", "%time f()\n\n!ls", true},
		{"x = 1, 2", "x = (1, 2)", true},
		{"x = (1,)", "x = (1)", false},
		{"a[1,]", "a[1]", false},
		{"(a, b), c", "a, (b, c)", false},
		{"(a + b) * c", "a + b * c", false},
		{"f(a)", "f(a);", false},
		{"if a:\n  b\n  c", "if a:\n  b\nc", false},
		{"'a # b'", "'a # c'", false},
		{"f'{x = }'", "f'{x=}'", false},
		{"r'\\n'", "'\\n'", false},
		{"!ls a", "!ls  a # b", false},
		{"import a\nf()", "f()\nimport a", false},
		{"import a.b", "import a.b as a", false},
	} {
		one, ok := Canonicalise(c.one)
		other, otherOK := Canonicalise(c.other)
		if !ok || !otherOK || reflect.DeepEqual(one, other) != c.same {
			t.Errorf("%q and %q give %+v and %+v", c.one, c.other, one, other)
		}
	}
	for _, source := range []string{"%%sql\nselect 1", "f(", "", ">>>", "In [1]: \n   ...:"} {
		if _, ok := Canonicalise(source); ok {
			t.Errorf("%q has a syntax tree", source)
		}
	}
}

func FuzzCanonicalise(f *testing.F) {
	for _, seed := range []string{"import a.b as c\nx = f'{a!r}'  # b", "from . import (a)\n%time f(b'')", "'''", ">>>"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		once, _ := Canonicalise(source)
		if twice, _ := Canonicalise(source); !reflect.DeepEqual(once, twice) {
			t.Errorf("%q gives %+v and %+v", source, once, twice)
		}
	})
}
