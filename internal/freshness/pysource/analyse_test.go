package pysource

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func names(uses []Use) string {
	var all []string
	for _, use := range uses {
		all = append(all, use.Name)
	}
	return sorted(all)
}

func sorted(all []string) string { return strings.Join(slices.Sorted(slices.Values(all)), " ") }

func pairs(m map[string][]string) string {
	var all []string
	for _, name := range slices.Sorted(maps.Keys(m)) {
		all = append(all, name+":"+strings.ReplaceAll(sorted(m[name]), " ", ","))
	}
	return strings.Join(all, " ")
}

// table checks one view of the facts of many cells, all of which must parse.
func table(t *testing.T, view func(*Facts) string, cases [][2]string) {
	t.Helper()
	for _, c := range cases {
		facts := Analyse(c[0])
		if got := view(facts); got != c[1] || facts.Broken {
			t.Errorf("%q: got %q, want %q (broken: %v)", c[0], got, c[1], facts.Broken)
		}
	}
}

func readsAndBinds(e Effects) string {
	return strings.TrimSpace(names(e.Reads) + " > " + names(e.Binds))
}

func TestScoping(t *testing.T) {
	table(t, func(f *Facts) string { return readsAndBinds(f.Effects) }, [][2]string{
		{"", ">"},
		{"x = y", "y > x"},
		{"x = 1\nx", "> x"},
		{"x = x + 1", "x > x"},
		{"x += 1", "x > x"},
		{"a = b = c", "c > a b"},
		{"a, (b, *c) = d", "d > a b c"},
		{"a.b = c", "a c >"},
		{"a[i] = c", "a c i >"},
		{"x: int", "int >"},
		{"x: T = 1", "T > x"},
		{"f(k=v)", "f v >"},
		{"import a.b, c.d as e", "> a e"},
		{"from a import b, c as d", "> b d"},
		{"f'{a!r:{w}} {b.c}'", "a b w >"},
		{"if c:\n x = 1\nx", "c x > x"},
		{"if c:\n x = 1\nelse:\n x = 2\nx", "c > x"},
		{"if c:\n x = 1\nelif d:\n x = 2\nx", "c d x > x"},
		{"if c:\n x = 1\nelse:\n raise E\nx", "E c > x"},
		{"for i in r:\n y = i\ni, y", "r y > i y"},
		{"while c:\n x = 1\nx", "c x > x"},
		{"try:\n x = f()\nexcept E:\n x = 0\nx", "E f > x"},
		{"try:\n x = f()\nexcept E:\n pass\nx", "E f x > x"},
		{"try:\n x = f()\nfinally:\n x", "f x > x"},
		{"try:\n f()\nexcept E as e:\n e", "E f >"},
		{"try:\n f()\nexcept* E as e:\n e", "E f >"},
		{"with a as b, c as (d, e):\n z = b\nz", "a c > b d e z"},
		{"with (a as b, c as d):\n b", "a c > b d"},
		{"with suppress(E):\n x = f()\nx", "E f suppress x > x"},
		{"[i for i in r if i > k]", "k r >"},
		{"[x for x in x]", "x >"},
		{"{k: v for k, w in d for v in w}", "d >"},
		{"[y := i for i in r]", "r > y"},
		{"(y := 1) + y", "> y"},
		{"a and (y := 1)\ny", "a y > y"},
		{"def f(a, b=d, *c: T, **e) -> R:\n return a + g", "R T d > f"},
		{"def f():\n return g\nf()", "g > f"},
		{"def f():\n return g\ng = 1\nf()", "> f g"},
		{"def f():\n return h()\ndef h():\n return g\nmap(f, r)", "g map r > f h"},
		{"def f():\n global n\n n = 1\nf()", "> f n"},
		{"@cache\ndef f():\n return g", "cache > f"},
		{"@interact\ndef f():\n return g", "g interact > f"},
		{"f = lambda a: a + g", "> f"},
		{"s(key=lambda a: a + g)", "g s >"},
		{"class A(B, metaclass=M):\n x = y\n z = x\n def m(self): return q", "B M y > A"},
		{"class A:\n x = x", "x > A"},
		{"class A:\n x = 1\n y = [x for _ in x]", "x > A"},
		{"del x", "x >"},
		{"match p:\n case P(x=a, y=[b, *c]) if a > g: pass\n case {'k': d, **e} | K.V as h: pass", "K P g p > a b c d e h"},
		{"match p:\n case 1: x = 1\n case _: x = 2\nx", "p > x"},
		{"type A[T] = list[T]", "list > A"},
		{"def f[T: B](a: T): pass", "B > f"},
		{"x = await f()", "f > x"},
		{"df.query('a > @low')", "df low >"},
		{"eval('a + b')", "a b eval >"},
	})
}

func TestIPython(t *testing.T) {
	table(t, func(f *Facts) string { return readsAndBinds(f.Effects) }, [][2]string{
		{"%matplotlib inline\nx = y", "y > x"},
		{"%time x = f(y)", "f y > x"},
		{"x = %time f(y)", "f y > x"},
		{"%timeit -n 10 -r3 x = f(y)", "f y >"},
		{"%%time\nx = y", "y > x"},
		{"\n%%prun -s time\nx = y", "y > x"},
		{"%%capture --no-stderr out\n%%time\nx = y", "y > out x"},
		{"%%timeit a = b\nx = a + y\nx", "b y >"},
		{"%%bash\nx=1\necho $y (", ">"},
		{"%%bash -s $y --out z\nls", "y > z"},
		{"%%python3\nx = y", ">"},
		{"%%writefile f.py\nx = y", ">"},
		{"!echo {a} $b {c.d[e]} {f:>3}", "a b c e f >"},
		{"x = !ls {d}", "d > x"},
		{"if c:\n    !ls \\\n  $d\n    x = 1", "c d > x"},
		{"obj.m?", "obj >"},
		{"??obj", "obj >"},
		{"x = 1 # why?", "> x"},
		{"pip install numpy", ">"},
		{"cd ..", ">"},
		{"cd /tmp", ">"},
		{"time = 3", "> time"},
		{"time - 3", "time >"},
		{">>> for i in r:\n...     x = i", "r > i x"},
		{"In [1]: x = y", "y > x"},
		{"  x = 1\n  y = x", "> x y"},
		{"x = (a\n% b\n!= c)", "a b c > x"},
		{"s = '''\n!ls $a\n'''", "> s"},
		{"s = 'a=!b'", "> s"},
		{"%store -r a", "> a"},
		{"x = 1\r\n!ls\r\ny = x", "> x y"},
	})
}

func TestNeeds(t *testing.T) {
	table(t, func(f *Facts) string { return names(f.Needs) }, [][2]string{
		{"x = y", "y"},
		{"if c:\n x = 1\nx", "c"},
		{"try:\n x\nexcept NameError:\n y", "NameError y"},
		{"!echo $HOME {print}", ""},
		{"for i in r:\n if i: last\n last = i", "r"},
		{"for i in r:\n total += i", "r total"},
		{"d = {'k': lambda: later}", ""},
		{"with a if c else b as f:\n f", "a b c"},
	})
}

func TestNamesAtTheEnd(t *testing.T) {
	view := func(f *Facts) string { return names(f.Deletes) + "/" + sorted(f.Gone) }
	table(t, view, [][2]string{
		{"x = 1\nif c: y = 1", "/"},
		{"x = 1\ndel x", "x/x"},
		{"del x\nx = 1", "/"},
		{"if c: del x", "x/"},
		{"try: f()\nexcept E as e: pass", "e/"},
	})
}

func TestAnything(t *testing.T) {
	for source, want := range map[string]bool{
		"from m import *": true, "exec(s)": true, "%run a.py": true, "%pylab inline": true, "globals()['a'] = 1": true,
		"%%cython\ncdef int a": true, "def f(): exec(s)": false, "%%bash\nls": false, "vars(a)": false,
	} {
		if got := Analyse(source).Anything; got != want {
			t.Errorf("%q: got %v", source, got)
		}
	}
}

func TestCalls(t *testing.T) {
	for source, want := range map[string][]Call{
		"\nnp.random.seed(0)":     {{Name: "np.random.seed", Line: 2, Args: 1, Dropped: true}},
		"os.environ['A'] = 'b'":   {{Name: "os.environ", Line: 1, Assigns: true}},
		"df[0].head()":            {{Name: ".head", Line: 1, Harmless: true, Bare: true, Dropped: true}},
		`f("a\tb", r"\d", k='c')`: {{Name: "f", Line: 1, Args: 2, Strings: []string{"a\tb", `\d`, "c"}, Keywords: []string{"k"}, Dropped: true}},
		"%%writefile f.py\nx = 1": {{Name: "%writefile", Line: 1, Strings: []string{"f.py"}}},
		"%%time\n\n!rm 'a'": {{Name: "%time", Line: 1, Harmless: true, Bare: true, Strings: []string{}},
			{Name: "!", Line: 3, Strings: []string{"rm", "a"}}},
		"def f(d): d.g()\nmap(f, r)": {{Name: ".g", Line: 1, Bare: true, Via: "f", Dropped: true}, {Name: "map", Line: 2, Args: 2, Dropped: true}},
	} {
		if got := Analyse(source).Calls; !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, want %+v", source, got, want)
		}
	}
}

func TestImports(t *testing.T) {
	got := Analyse("import numpy as np, os.path\nfrom numpy.random import seed").Imports
	if want := (map[string]string{"np": "numpy", "os": "os", "seed": "numpy.random.seed"}); !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestLater(t *testing.T) {
	table(t, func(f *Facts) string { return readsAndBinds(f.Later["f"]) }, [][2]string{
		{"def f(a):\n b = a + g\n return b", "g >"},
		{"def f():\n print(x)\n x = 1", "print >"},
		{"def f():\n global n\n n += 1", "n > n"},
		{"x = 1\ndef f(): return x", "x >"},
		{"def f():\n a = 1\n def g():\n  nonlocal a\n  a = b", "b >"},
		{"def f():\n import os\n os.x", ">"},
		{"f = lambda a: a + g", "g >"},
		{"class f(B):\n k = 1\n def m(self): return k", "B k >"},
		{"@d\ndef f(): pass", "d >"},
	})
}

func TestMutation(t *testing.T) {
	table(t, func(f *Facts) string { return strings.TrimSpace(names(f.Mutates) + " ? " + names(f.MayMutate)) }, [][2]string{
		{"a.b = 1", "a ?"},
		{"a[i] += 1", "a ?"},
		{"del a[0]", "a ?"},
		{"a.append(b)", "a ?"},
		{"a.drop('x', inplace=True)", "a ?"},
		{"a.drop('x', inplace=flag)", "? a flag"},
		{"next(a)", "a ?"},
		{"if c:\n a.append(1)", "? a"},
		{"for i in range(3):\n a.append(i)", "a ?"},
		{"b = a.append(c)", "? a"},
		{"a += [1]", "? a"},
		{"m.fit(x, y=z[0])", "? m x z"},
		{"f([a])", "? a f"},
		{"for r in rows: pass", "? rows"},
		{"list(g)", "? g"},
		{"sum(x for x in g)", "? g"},
		{"a, b = g", "? g"},
		{"b = zip(g)\nlist(b)", "? b g"},
		{"b = a.copy(deep=False)\nb[0] = 1", "b ? a"},
		{"v.assign(1)", "? v"},
		{"s.add(1)\npass", "s ?"},
		{"%time 1\ns.add(1)", "? s"},
		{"b = a\nb[0] = 1", "b ? a"},
		{"b = a.copy()\nb[0] = 1", "b ?"},
		{"b = a.copy()\nb[0][0] = 1", "b ? a"},
		{"d.get('k').append(1)", "? d"},
		{"[r.clear() for r in d.values()]", "? d"},
		{"df.apply(lambda r: r.pop('a'))", "? df"},
		{"df.apply(f)", "? df f"},
		{"def f():\n d = a\n d[0] = 1\nf()", "? a"},
		{"np.add(a, b, out=c)", "? c"},
		{"np.random.seed(s)", "? np"},
		{"ax.plot(x, y)", "? ax"},
		{"df.plot(ax=ax)", "? ax"},
		{"q.get()", "? q"},
		{"df.describe()\nprint(len(df))\ny = np.mean(a)\nnp.sort(a)", "?"},
		{"df.groupby('a')['b'].mean().plot()\nplt.plot(a, b)", "?"},
		{"df['a'].apply(lambda v: v.lower())", "?"},
		{"for c in df.columns: print(c)", "?"},
	})
}

func TestAliases(t *testing.T) {
	table(t, func(f *Facts) string { return pairs(f.Aliases) }, [][2]string{
		{"b = a", "b:a"},
		{"v = a[1:]", "v:a"},
		{"for row in rows: pass", "row:rows"},
		{"d = {'k': a}", "d:a"},
		{"m = Model(a)", "m:Model,a"},
		{"b = a if c else d", "b:a,d"},
		{"b = [r for r in a]", "b:a"},
		{"a.append(b)", "a:b"},
		{"def f():\n d = a\n return d", "f:a"},
		{"n = len(a)\nm = a.mean() * 2\nc = copy.deepcopy(a)", ""},
	})
}

func TestSecondRun(t *testing.T) {
	table(t, func(f *Facts) string { return strings.TrimSpace(names(f.SelfApplies) + " = " + sorted(f.Idempotent)) }, [][2]string{
		{"x += 1", "x ="},
		{"x = 2 * x + 1", "x ="},
		{`df["p"] = df['p'] * 1.1`, "df ="},
		{`df["p"] *= 1.1` + "\n" + `df["q"] = 0`, "df ="},
		{`df["p"] += df["tax"]`, "df ="},
		{`df["p"] = np.log(df["p"])`, "df ="},
		{"df = pd.concat([df, more])", "df ="},
		{"rows.append(r)", "rows ="},
		{"for r in more:\n rows.append(r)", "rows ="},
		{"rows = []\nrows.append(r)", "="},
		{"rows.clear()\nrows.append(r)", "="},
		{"rows.append(r)\nrows.pop()", "="},
		{"if r not in rows:\n rows.append(r)", "="},
		{"for r in more:\n if r in rows: continue\n rows.append(r)", "="},
		{"x += 1\nx = 0", "="},
		{"x *= 1", "="},
		{"x -= 1", "x ="},
		{"left -= seen", "="},
		{"x -= x.mean()", "="},
		{"m = x.max()\nx /= m", "="},
		{`df["p"] = df["q"]` + "\n" + `df["p"] *= 2`, "="},
		{"df = df.dropna()", "= df"},
		{"df.dropna(inplace=True)", "= df"},
		{"v.sort()", "= v"},
		{`df["c"] = df["a"] * 2`, "= df"},
		{`df["a"] = df["a"].str.lower()`, "= df"},
		{`df = df[df["a"] > 0]`, "= df"},
		{`df = df[df["a"] > df["a"].mean()]`, "="},
		{`df["c"] = df["a"]` + "\n" + `df["a"] = 0`, "="},
		{`df["c"] = df.sum(axis=1)`, "="},
		{`df["c"] = np.random.rand(3)`, "="},
		{"df = df.drop_duplicates()\ndf = df.fillna(0)", "="},
		{"df = f(df)", "="},
	})
}
