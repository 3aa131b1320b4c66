package align

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/nbkeel/nbkeel/notebook"
)

func TestLinesTurnOneSideIntoTheOther(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for round := range 1000 {
		random := func() []string {
			lines := make([]string, r.IntN(2+round/3))
			for i := range lines {
				lines[i] = fmt.Sprint(r.IntN(2 + round%40))
			}
			return lines
		}
		a, b := random(), random()
		var got []string
		done := 0
		for k, h := range Lines(a, b) {
			if k > 0 && h.Start <= done {
				t.Fatalf("hunks touch between %q and %q", a, b)
			}
			got, done = slices.Concat(got, a[done:h.Start], b[h.NewStart:h.NewEnd]), h.End
		}
		if got = append(got, a[done:]...); !slices.Equal(got, b) {
			t.Fatalf("%q became %q, want %q", a, got, b)
		}
	}
}

// cells reads "id:source|source|…".
func cells(t *testing.T, text string) []*notebook.Cell {
	var all []string
	for source := range strings.SplitSeq(text, "|") {
		id := ""
		if name, rest, found := strings.Cut(source, ":"); found {
			id, source = fmt.Sprintf(`"id": %q, `, name), rest
		}
		all = append(all, fmt.Sprintf(`{%s"cell_type": "code", "source": %q}`, id, source))
	}
	nb, err := notebook.Parse([]byte(`{"nbformat": 4, "cells": [` + strings.Join(all, ",") + "]}"))
	if err != nil {
		t.Fatal(err)
	}
	return nb.Cells()
}

func TestCells(t *testing.T) {
	many := strings.Repeat("x|y|", 200)
	var long string
	for i := range 400 {
		long += fmt.Sprintf("|x%d = f(%[1]d)", i)
	}
	for name, c := range map[string][3]string{ // old, new, and each old cell's new index, with * if it moved
		"ids outweigh text":      {"a:one|b:two", "a:two|b:one", "0 1"},
		"a new id is a new cell": {"a:one|b:x = 1", "a:one|c:x = 2", "0 -1"},
		"cut and pasted":         {"a:one|b:two|c:three", "b:two|c:three|z:one", "2* 0 1"},
		"ids made anew":          {"a:one|b:x = f(1)|c:end", "p:new|q:one|r:x = f(2)|s:end", "1 2 3"},
		"ids that count":         {"0:one|1:two|2:x = f(1)", "0:new|1:one|2:two|3:x = f(2)", "1 2 3"},
		"doubled ids":            {"a:one|a:two", "a:two", "-1 0"},
		"twins go by place":      {"one|df|two|df", "one|two|df", "0 -1 1 2"},
		"the likest is taken":    {"plot(a, b, c)", "plot(a, y, z)|plot(a, b, z)", "1"},
		"moved and edited":       {"f(a, b, c, d)|one|two", "one|two|f(a, b, c, e)", "2* 0 1"},
		"written anew":           {"one|old|two", "one|new|two", "0 1 2"},
		"nothing to go by":       {"one|old|two", "one|new|newer|two", "0 -1 3"},
		"all edited":             {long[1:], "new" + strings.ReplaceAll(long, "f(", "g("), "1 2 3"},
		"too many to weigh":      {"x|y|" + many, "z|x|y|" + many, "1 2 3"},
	} {
		m := Cells(cells(t, c[0]), cells(t, c[1]))
		var got []string
		for i, j := range m.To[:min(len(m.To), len(strings.Fields(c[2])))] {
			if got = append(got, fmt.Sprint(j)); m.Moved[i] {
				got[i] += "*"
			}
		}
		if strings.Join(got, " ") != c[2] {
			t.Errorf("%s: got %s, want %s", name, got, c[2])
		}
	}
}
