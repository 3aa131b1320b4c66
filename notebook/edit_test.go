package notebook

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// members returns the text of each member of the cell but those named.
func members(c *Cell, except ...string) map[string]string {
	texts := map[string]string{}
	for name, v := range c.value.Members() {
		if !slices.Contains(except, name) {
			texts[name] = string(v.Bytes())
		}
	}
	return texts
}

// survivesEdits checks that reading changes nothing, and that each kind of edit on each cell works
// and changes only its own part of the file.
func survivesEdits(t *testing.T, data []byte) {
	t.Helper()
	original := parse(t, data)
	for _, c := range original.Cells() {
		c.Outputs()
		c.Attachments()
		if found, err := original.Find("id:" + c.ID()); found != c {
			t.Fatalf("cell %d is not found by its ID: %v", c.Index(), err)
		}
	}
	if !bytes.Equal(original.Bytes(), data) || original.Changed() {
		t.Fatal("reading changed the notebook")
	}
	for i, old := range original.Cells() {
		rearranges(t, data, i)
		if old.value.IsObject() {
			changesInPlace(t, data, old)
		}
	}
}

func rearranges(t *testing.T, data []byte, i int) {
	t.Helper()
	nb := parse(t, data)
	cells := slices.Clone(nb.Cells())
	holds := func(step string, err error, want []*Cell) {
		t.Helper()
		same := func(a, b *Cell) bool { return bytes.Equal(a.JSON(), b.JSON()) }
		if err != nil || !slices.EqualFunc(parse(t, nb.Bytes()).Cells(), want, same) {
			t.Fatalf("%s at cell %d went wrong: %v", step, i, err)
		}
	}
	others := slices.Concat(cells[:i], cells[i+1:])
	holds("move", cells[i].MoveTo(0), slices.Concat(cells[i:i+1], others))
	if err := cells[i].MoveTo(i); err != nil || !bytes.Equal(nb.Bytes(), data) {
		t.Fatalf("moving cell %d and back changed the file: %v", i, err)
	}
	added, err := nb.Insert(i, Code, "é\n")
	holds("insert", err, slices.Concat(cells[:i], []*Cell{added}, cells[i:]))
	if err := added.Delete(); err != nil || !bytes.Equal(nb.Bytes(), data) {
		t.Fatalf("inserting at %d and deleting changed the file: %v", i, err)
	}
	holds("delete", cells[i].Delete(), others)
}

func changesInPlace(t *testing.T, data []byte, old *Cell) {
	t.Helper()
	const text = "é <\"\\>\n\tb\n"
	other := map[bool]CellType{true: Markdown, false: Code}[old.Type() == Code]
	for _, edit := range []struct {
		touches []string
		do      func(*Cell) error
		done    func(*Cell) bool
	}{
		{[]string{"source"}, func(c *Cell) error { return c.SetSource(text) }, func(c *Cell) bool { return c.Source() == text }},
		{[]string{"metadata"}, func(c *Cell) error { return c.SetMetadata("tags", []byte(`["t"]`)) }, func(c *Cell) bool { return c.HasTag("t") }},
		{[]string{"cell_type", "outputs", "execution_count", "attachments"}, func(c *Cell) error { return c.SetType(other) }, func(c *Cell) bool {
			return c.Type() == other && !c.HasOutputs()
		}},
		{
			[]string{"outputs", "execution_count"},
			func(c *Cell) error { return c.SetOutputs(append(c.Outputs(), Output{Type: Stream, Text: text}), 9) },
			func(c *Cell) bool { return c.ExecutionCount() == 9 && c.Outputs()[len(old.Outputs())].Text == text },
		},
	} {
		if edit.touches[0] == "outputs" && old.Type() != Code {
			continue
		}
		nb := parse(t, data)
		c := nb.Cells()[old.Index()]
		err := edit.do(c)
		saved := nb.Bytes()
		got := parse(t, saved).Cells()[old.Index()]
		if err != nil || !edit.done(got) || !maps.Equal(members(got, edit.touches...), members(old, edit.touches...)) {
			t.Fatalf("setting %s of cell %d gave %.500s, %v", edit.touches[0], old.Index(), got.JSON(), err)
		}
		if *c.value = *old.value; !bytes.Equal(nb.Bytes(), data) {
			t.Fatalf("setting %s of cell %d changed bytes outside the cell", edit.touches[0], old.Index())
		}
	}
}

func TestCorpus(t *testing.T) {
	dir := os.Getenv("NBKEEL_CORPUS")
	if dir == "" {
		t.Skip("NBKEEL_CORPUS is not set")
	}
	found := 0
	err := filepath.WalkDir(dir, func(path string, _ os.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".ipynb" {
			return err
		}
		found++
		data, err := os.ReadFile(path)
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			nb, err := Parse(data)
			if err != nil && !json.Valid(data) {
				t.Skipf("not JSON: %v", err)
			}
			if err != nil || !bytes.Equal(nb.Bytes(), data) {
				t.Fatalf("no round trip: %v", err)
			}
			if major, _ := nb.Version(); major < 4 {
				nb.Upgrade()
			}
			survivesEdits(t, nb.Bytes())
		})
		return err
	})
	if err != nil || found == 0 {
		t.Fatalf("found %d notebooks: %v", found, err)
	}
}

type jsonObject = map[string]any

// dumps writes what Python's json.dumps(indent=1, sort_keys=True, ensure_ascii=False) does, and a
// line end. The two differ only over U+2028 and U+2029, which the test below doesn't draw.
func dumps(x any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	if err := encoder.Encode(x); err != nil {
		panic(err)
	}
	return text.String()
}

func lines(text string) []string { return slices.AppendSeq([]string{}, strings.Lines(text)) }

func TestRandomEdits(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1")
	}
	texts := rapid.StringOfN(rapid.RuneFrom([]rune("ab \n\n\r\t\b\x00\x1b\x7f\"\\/<&é😀")), 0, 12, -1)
	types := rapid.SampledFrom([]CellType{Code, Markdown, Raw})
	rapid.Check(t, func(t *rapid.T) {
		nb, model := New(Kernelspec{"k", "K", "python"}), []jsonObject{}
		metadata := jsonObject{"kernelspec": jsonObject{"name": "k", "display_name": "K", "language": "python"}}
		must := func(err error) {
			if err != nil {
				t.Fatal(err)
			}
		}
		pick := func() (*Cell, jsonObject) {
			if len(model) == 0 {
				t.Skip("no cells")
			}
			i := rapid.IntRange(0, len(model)-1).Draw(t, "cell")
			return nb.Cells()[i], model[i]
		}
		convert := func(m jsonObject, to CellType) {
			if m["cell_type"] == to {
				return
			}
			delete(m, "outputs")
			delete(m, "execution_count")
			if m["cell_type"] = to; to == Code {
				m["outputs"], m["execution_count"] = []any{}, nil
			}
		}
		setMetadata := func(set func(string, json.RawMessage) error, m jsonObject) {
			key := rapid.SampledFrom([]string{"a", "m", "z", "é"}).Draw(t, "key")
			if m[key] != nil && rapid.Bool().Draw(t, "remove") {
				delete(m, key)
				must(set(key, nil))
				return
			}
			m[key] = jsonObject{"text": texts.Draw(t, "text"), "list": []any{1.5, jsonObject{}, []any{}}}
			value, err := json.Marshal(m[key])
			must(errors.Join(err, set(key, value)))
		}
		t.Repeat(map[string]func(*rapid.T){
			"insert": func(t *rapid.T) {
				at, kind, text := rapid.IntRange(0, len(model)).Draw(t, "at"), types.Draw(t, "type"), texts.Draw(t, "text")
				c, err := nb.Insert(at, kind, text)
				must(err)
				model = slices.Insert(model, at, jsonObject{"id": c.ID(), "metadata": jsonObject{}, "source": lines(text)})
				convert(model[at], kind)
			},
			"delete": func(*rapid.T) {
				c, _ := pick()
				model = slices.Delete(model, c.Index(), c.Index()+1)
				must(c.Delete())
			},
			"move": func(t *rapid.T) {
				c, m := pick()
				to := rapid.IntRange(0, len(model)-1).Draw(t, "to")
				model = slices.Insert(slices.Delete(model, c.Index(), c.Index()+1), to, m)
				must(c.MoveTo(to))
			},
			"source": func(t *rapid.T) {
				c, m := pick()
				text := texts.Draw(t, "text")
				m["source"] = lines(text)
				must(c.SetSource(text))
			},
			"convert": func(t *rapid.T) {
				c, m := pick()
				to := types.Draw(t, "type")
				convert(m, to)
				must(c.SetType(to))
			},
			"outputs": func(t *rapid.T) {
				c, m := pick()
				if c.Type() != Code {
					t.Skip("not code")
				}
				text := texts.Draw(t, "text")
				m["execution_count"], m["outputs"] = 2, []jsonObject{
					{"output_type": Stream, "name": "stdout", "text": lines(text)},
					{"output_type": ExecuteResult, "execution_count": 2, "metadata": jsonObject{}, "data": jsonObject{"text/plain": lines(text)}},
				}
				must(c.SetOutputs([]Output{{Type: Stream, Name: "stdout", Text: text}, {Type: ExecuteResult, ExecutionCount: 2, Data: TextBundle(text)}}, 2))
			},
			"cell metadata": func(*rapid.T) {
				c, m := pick()
				setMetadata(c.SetMetadata, m["metadata"].(jsonObject))
			},
			"metadata": func(*rapid.T) { setMetadata(nb.SetMetadata, metadata) },
			"reopen":   func(t *rapid.T) { nb = parse(t, nb.Bytes()) },
			"": func(t *rapid.T) { // the whole text is fixed, and so is that of each untouched cell
				want := dumps(jsonObject{"cells": model, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5})
				if got := string(nb.Bytes()); got != want {
					t.Fatalf("got\n%s\nwant\n%s", got, want)
				}
			},
		})
	})
}
