package pysource

import "testing"

func TestWhatAFunctionOfAModuleRestsOn(t *testing.T) {
	const a, b, c = "def a():\n    return b()\n", "def b():\n    return 1\n", "def c():\n    return 2\n"
	const otherC = "def c():\n    return 3\n"
	for _, tc := range []struct {
		before, after string
		same          bool
	}{
		{a + b + c, "# note\ndef a( ):\n  return (b())\n\n" + b + c, true},
		{a + b + c, a + b + otherC + "def d(): pass\n", true},
		{a + b + c, a + "def b():\n    return 5\n" + c, false},
		{a + c, a + b + c, false},
		{a + b + c + "X = c()\n", a + b + otherC + "X = c()\n", false},
		{a + b + "@f\n" + c, a + b + "@f\n" + otherC, false},
		{a + b + "def c(x=f()): pass\n", a + b + "def c(x=g()): pass\n", false},
		{"def a():\n    return globals()[k]()\n" + c, "def a():\n    return globals()[k]()\n" + otherC, false},
	} {
		names := []string{"a"}
		if same := SplitModule(tc.before).Code(names, nil) == SplitModule(tc.after).Code(names, nil); same != tc.same {
			t.Errorf("%q to %q: same is %v", tc.before, tc.after, same)
		}
	}
}

func FuzzSplitModule(f *testing.F) {
	f.Add("import os\ndef a(x: int = 1) -> int:\n    return b()\nclass C: pass\n")
	f.Fuzz(func(_ *testing.T, source string) {
		if m := SplitModule(source); m != nil {
			m.Code(m.Functions(), nil)
		}
	})
}
