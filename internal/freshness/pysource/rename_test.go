package pysource

import (
	"fmt"
	"strings"
	"testing"
)

// In the cases, @ is an x that is renamed, and ? is one that is listed.
func TestRenameFollowsScopes(t *testing.T) {
	for _, pattern := range []string{
		"@ = 1\nprint(@, a.x, f(x=@), 'x', xx)  # x",
		"def f(x): return x\ndef g(): return @\ndef h(a=@, *, x: @ = 2): pass\ndef k(*x): x\ndef m(**x): x",
		"def f():\n    x = 1\n    def g():\n        nonlocal x\n        return x",
		"def f():\n    global @\n    @ = 1",
		"def f():\n    for x in y: pass\n    return x\ndef g():\n    with a as x: x\ndef h():\n    import x\n    x",
		"[x for x in @]\n[@ for y in z]\n{x: 1 for y in @ for x in y if x}\nsum(x for x, _ in @.items())\n[(@ := y) for y in z]",
		"lambda x: x\nlambda y=@: @",
		"class A(@):\n    x = @\n    y = x\n    def m(self): return @, self.x",
		"class A:\n    def x(self): return @",
		"def @(): pass\nclass B(k=@): pass\n\x40@\ndef g(): pass",
		"f'{@} {@.x!r:>{@}} {d[\"x\"]}'",
		"print(f'x is {@}')\ndf['x']\n{'x': @}\nplot(title='x')",
		"con.sql('select * from ?')\nquery = f'''\nfrom ? where {@}'''",
		"import numpy as @\nfrom a.x import b\nfrom x import x as @\nimport a.x",
		"try: pass\nexcept E as @: @\ndel @\n@ += 1\n@: int = 1",
		"match @:\n    case A(x=@): pass\n    case a.x: pass\n    case [@, *y]: pass",
		"%time y = @ + 1\n%timeit -n 3 f(@)\n!echo $@ {@} {@.y} ${@}\n!echo ?\n@ = !ls\n@?\nprint(@)",
		"if a:\n    !echo \\\n  $@\n    @ = %time @",
		"%%time\n@ = 1\n!echo $@",
		"%%capture @\nprint(@)",
		"%%sql @ <<\nselect {{@}}, :@ from ?",
		"%%bash\necho $?",
		"é = 'é'; @ = '${credentials.x}' + ${credentials.x} + @\r\nprint(@)\r\n",
		"? = (",
	} {
		spell := func(renamed string) string {
			text := strings.NewReplacer("\x40@\n", "\x00"+renamed+"\n", "@?", renamed+"\x01", "@", renamed, "?", "x").Replace(pattern)
			return strings.NewReplacer("\x00", "@", "\x01", "?").Replace(text)
		}
		var listed []int
		for i, line := range strings.Split(strings.ReplaceAll(pattern, "@?", ""), "\n") {
			if strings.Contains(line, "?") {
				listed = append(listed, i+1)
			}
		}
		got := Rename(spell("x"), "x", "total")
		if got.Source != spell("total") || fmt.Sprint(got.Undecided) != fmt.Sprint(listed) && !strings.Contains(pattern, "credentials") || got.Clash != 0 {
			t.Errorf("%q became\n%s\nwith %v listed and a clash at %d", pattern, got.Source, got.Undecided, got.Clash)
		}
	}
}

func TestRenameKnowsClashesImportsAndShownNames(t *testing.T) {
	for source, line := range map[string]int{
		"x = 1\ny = 2": 2, "print(y)": 1, "def f(y):\n    return x": 2, "[x for y in z]": 1, "import x.a": 1, "!echo $y": 1,
		"def f(y): return y\nx.y\nf(y=x)\n'y'": 0,
	} {
		if got := Rename(source, "x", "y").Clash; got != line {
			t.Errorf("%q clashes at %d, want %d", source, got, line)
		}
	}
	if got := Rename("import x\nfrom m import a, x", "x", "y").Source; got != "import x as y\nfrom m import a, x as y" {
		t.Error(got)
	}
	if !Rename("f'{x = }'", "x", "y").Shows || Rename("f'{x == 1} {f(a=x)}'", "x", "y").Shows {
		t.Error("only = after the whole expression shows the name")
	}
}

// A rename and its reverse give the text back, unless an import has gained an alias.
func FuzzRename(f *testing.F) {
	for _, seed := range []string{"x = [x for x in x]", "%%time\n!a $x {x}\nx = %time x", "class A:\n x = x", "f'{x:{x}}'", "!", "a=!\\", "x?"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		there := Rename(source, "x", "zq")
		if strings.Contains(source, "zq") || strings.Contains(source, "import") || len(there.Undecided) > 0 {
			return
		}
		if back := strings.ReplaceAll(there.Source, "zq", "x"); back != source {
			t.Errorf("%q became %q", source, there.Source)
		}
	})
}

func TestCommentMagics(t *testing.T) {
	for source, want := range map[string]string{
		"%time x\ny = '''\n!a'''\n!b \\\n c\nz = 5 \\\n% 2": "x  # %time\ny = '''\n!a'''\n# !b \\\n # c\nz = 5 \\\n% 2",
		"if a:\n    !ls":    "if a:\n    pass  # !ls",
		"%%bash\necho\n\nx": "# %%bash\n# echo\n#\n# x",
		"%%time\nx = 1":     "# %%time\nx = 1",
	} {
		if got, _ := CommentMagics(source); got != want {
			t.Errorf("%q became %q", source, got)
		}
	}
}
