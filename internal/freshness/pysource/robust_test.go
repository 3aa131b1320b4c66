package pysource

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
)

const typicalCell = `%matplotlib inline
import pandas as pd
df = pd.read_csv("orders.csv", parse_dates=["day"])
df["margin"] = df["price"] - df["cost"]
def top(frame, n=limit):
    return frame.sort_values("margin").tail(n)
for region, part in df.groupby("region"):
    if len(part) > 10:
        results.append((region, top(part)))
print(f"{len(results)} regions")
`

func FuzzAnalyse(f *testing.F) {
	for _, seed := range []string{
		typicalCell, "%%capture o\n%time x = !ls {a} $b \\\n c", ">>> class A[T](B):\n...  x = lambda: (y := 1)",
		"match a:\n case [b, *c] if d: del e, f[0]", "try:\n x += f'{a:{b}}\\N'\nexcept E as e: pass", "with a as (b, c): b?",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		facts, lines := Analyse(source), strings.Count(source, "\n")+1
		for _, list := range [][]Use{facts.Reads, facts.Binds, facts.Deletes, facts.Mutates, facts.MayMutate} {
			seen := map[string]bool{}
			for _, use := range list {
				if use.Name == "" || seen[use.Name] || use.Line < 1 || use.Line > lines {
					t.Fatalf("bad use %+v in %+v", use, list)
				}
				seen[use.Name] = true
			}
		}
		for _, use := range facts.SelfApplies {
			if slices.Contains(facts.Idempotent, use.Name) {
				t.Fatalf("%s both grows and settles", use.Name)
			}
		}
	})
}

func numbered(format string, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i, i+1)
	}
	return text.String()
}

func TestHugeAndDeepCells(t *testing.T) {
	t.Parallel()
	const n = 20_000
	for name, source := range map[string]string{
		"brackets":   strings.Repeat("[", n) + strings.Repeat("]", n),
		"sum":        "x = x" + strings.Repeat(" + a", n),
		"methods":    "x" + strings.Repeat(".f(a)", n),
		"lambdas":    strings.Repeat("lambda a: ", n) + "a",
		"magics":     strings.Repeat("%time ", n) + "x",
		"statements": numbered("v%d = v%d\n", n),
		"literal":    "x = [" + numbered("a%d, b%d, ", n) + "]",
		"functions":  numbered("def f%[2]d(): f%[1]d()\nf%[2]d()\n", n/4),
		"changes":    numbered("df['c%d'] = df['c%d']\n", n),
	} {
		t.Run(name, func(t *testing.T) {
			if facts := Analyse(source + "\nlast"); !slices.ContainsFunc(facts.Reads, func(u Use) bool { return u.Name == "last" }) {
				t.Error("the line after it was lost")
			}
		})
	}
}

func TestBrokenCellKeepsWhatParses(t *testing.T) {
	facts := Analyse("a = b\nif x\nc = d\n")
	if !facts.Broken || !strings.HasPrefix(names(facts.Binds), "a") || !strings.HasPrefix(names(facts.Reads), "b") {
		t.Errorf("got %+v", facts)
	}
}

func TestConcurrentUse(t *testing.T) {
	want := Analyse(typicalCell)
	var all sync.WaitGroup
	for range 32 {
		all.Go(func() {
			if got := Analyse(typicalCell); !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
	all.Wait()
}

func BenchmarkAnalyse(b *testing.B) {
	for b.Loop() {
		Analyse(typicalCell)
	}
}
