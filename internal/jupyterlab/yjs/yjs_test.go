package yjs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
)

type answer struct {
	Update  []byte
	Content map[string]any
}

// startPeer returns a way to ask pycrdt to do something to one client's document.
func startPeer(t *testing.T) func(client uint64, do string, seed uint32, update []byte) answer {
	cmd := exec.Command(cmp.Or(os.Getenv("NBKEEL_PYTHON"), "../../../.venv/bin/python"), "testdata/peer.py")
	cmd.Stderr = os.Stderr
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = in.Close(), cmd.Wait() })
	requests, answers := json.NewEncoder(in), json.NewDecoder(out)
	return func(client uint64, do string, seed uint32, update []byte) (a answer) {
		t.Helper()
		if err := cmp.Or(requests.Encode(map[string]any{"client": client, "do": do, "seed": seed, "update": update}), answers.Decode(&a)); err != nil {
			t.Fatal(err)
		}
		return a
	}
}

func apply(t testing.TB, d *Doc, data []byte) {
	t.Helper()
	u, err := Decode(data)
	if err != nil {
		t.Fatal(err)
	}
	d.Apply(u)
}

func roots(d *Doc) []*Type {
	return []*Type{d.Root("text", TextKind), d.Root("array", ArrayKind), d.Root("map", MapKind)}
}

func content(d *Doc) map[string]any {
	all := map[string]any{}
	for _, root := range roots(d) {
		all[root.name] = Plain(root)
	}
	return all
}

func pick[T any](rng *rand.Rand, from ...T) T { return from[rng.IntN(len(from))] }

func edit(rng *rand.Rand, t *Type) {
	word := pick(rng, "q", "rs", "ü", "𝒳", "語𝒳")
	value := pick[any](rng, Text(word), Array{1.0, Map{}}, Map{"k": Text(word)}, nil, false, -2.5, word, map[string]any{"l": []any{true}})
	children := t.Values()
	for _, key := range t.Keys() {
		children = append(children, t.Get(key))
	}
	children = slices.DeleteFunc(children, func(v any) bool { _, shared := v.(*Type); return !shared })
	switch remove := rng.IntN(3) == 0; {
	case len(children) > 0 && rng.IntN(5) < 3:
		edit(rng, pick(rng, children...).(*Type))
	case t.kind == TextKind:
		text := []rune(t.String())
		from := rng.IntN(len(text) + 1)
		if at := len(units(string(text[:from]))); remove {
			t.Delete(at, len(units(string(text[from:min(from+3, len(text))]))))
		} else {
			t.InsertText(at, word)
		}
	case t.kind == MapKind && remove:
		t.Unset(pick(rng, "a", "b", "c"))
	case t.kind == MapKind:
		t.Set(pick(rng, "a", "b", "c"), value)
	case remove && t.Len() > 1:
		t.Delete(rng.IntN(t.Len()-1), 1+rng.IntN(2))
	default:
		t.Insert(rng.IntN(t.Len()+1), value, word)
	}
}

// Two clients of ours and two of pycrdt's edit at once. Ours get updates in any order, some twice, and
// now and then a whole state, which overlaps what they have.
func TestRandomEditsConvergeWithPycrdt(t *testing.T) {
	ask := startPeer(t)
	for seed := range uint64(150) {
		rng := rand.New(rand.NewPCG(seed, 0))
		ids := rng.Perm(4)
		client := func(i int) uint64 { return 10*seed + uint64(ids[i]) + 1 }
		ours := []*Doc{New(client(0)), New(client(1))}
		var log [][]byte
		var delivered [4]int
		catchUp := func(i, to int) {
			for ; delivered[i] < to; delivered[i]++ {
				ask(client(i), "apply", 0, log[delivered[i]])
			}
		}
		for range 80 {
			switch i, editing := rng.IntN(4), rng.IntN(2) == 0 || len(log) == 0; {
			case i < 2 && editing:
				for range 1 + rng.IntN(3) {
					edit(rng, pick(rng, roots(ours[i])...))
				}
				if update := ours[i].Flush(); update != nil {
					log = append(log, update)
				}
			case editing:
				log = append(log, ask(client(i), "edit", rng.Uint32(), nil).Update)
			case i >= 2:
				catchUp(i, rng.IntN(len(log)+1))
			case rng.IntN(6) == 0:
				apply(t, ours[i], ask(client(2), "state", 0, nil).Update)
			default:
				for range 6 {
					apply(t, ours[i], pick(rng, log...))
				}
			}
		}
		catchUp(2, len(log))
		want := ask(client(2), "state", 0, nil)
		for _, d := range ours {
			for _, i := range rng.Perm(len(log)) {
				apply(t, d, log[i])
			}
		}
		late := New(1 << 40)
		apply(t, late, want.Update)
		for i, d := range append(ours, late) {
			if diff := gocmp.Diff(want.Content, content(d)); diff != "" {
				t.Fatalf("seed %d, client %d (-pycrdt +ours):\n%s", seed, i, diff)
			}
		}
	}
}

func TestRareContentKeepsItsPlace(t *testing.T) {
	ask, d := startPeer(t), New(2)
	apply(t, d, ask(1, "rare", 0, nil).Update)
	text, values := d.Root("text", TextKind), d.Root("array", ArrayKind).Values()
	if text.String() != "bold" || text.Len() != 5 || len(values) != 3 || values[2] != "last" {
		t.Errorf("got %q of length %d, and %v", text, text.Len(), values)
	}
	// Only old versions of Yjs write JSON content, and only merged updates have gaps.
	apply(t, d, slices.Concat([]byte{1, 3, 7, 0, contentJSON, 1, 1, 'j', 2, 1, '5', 9}, []byte("undefined"),
		[]byte{contentSkip, 4, hasOrigin | contentAny, 7, 1, 1, tagTrue, 0}))
	if got := fmt.Sprint(Plain(d.Root("j", ArrayKind)), d.State()[7]); got != "[5 <nil>] 2" {
		t.Errorf("got %s", got)
	}
}

func FuzzDecode(f *testing.F) {
	rng, d := rand.New(rand.NewPCG(1, 1)), New(1)
	for range 4 {
		first := d.Flush()
		for range 8 {
			edit(rng, pick(rng, roots(d)...))
		}
		f.Add(first, d.Flush())
		d = New(2)
		d.Root("text", TextKind).InsertText(0, "a😀b")
	}
	f.Add(AwarenessFrame(Presence{ID{1, 2}, []byte("{}")}), RequestAll())
	f.Fuzz(func(t *testing.T, first, second []byte) {
		d := New(1 << 40)
		for _, data := range [][]byte{first, second} {
			_, _ = ParseMessage(data)
			if u, err := Decode(data); err == nil {
				d.Apply(u)
			}
		}
		content(d)
		text := d.Root("text", TextKind)
		want := "ab" + text.String()
		if text.InsertText(0, "ab"); text.String() != want {
			t.Errorf("got %q, want %q", text, want)
		}
	})
}
