package secret

import (
	"encoding/base64"
	"encoding/json"
	"html"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func encodings(value string) []string {
	quoted, _ := json.Marshal(value)
	return []string{
		value, url.QueryEscape(value), url.PathEscape(value), url.QueryEscape(url.PathEscape(value)), html.EscapeString(value),
		string(quoted[1 : len(quoted)-1]), base64.StdEncoding.EncodeToString([]byte(value)), base64.URLEncoding.EncodeToString([]byte(value)),
	}
}

func TestRedact(t *testing.T) {
	const value = "p@ss w/\"rd'\\<é>&\n0123456789"
	set := (*Set)(nil).With("DB", value).With("SHORT", "abc").With("admin", "admin").With("LONGER", "admin-2024")
	cases := map[string]string{
		strconv.QuoteToASCII(value):                 `"[redacted DB]"`,
		`b'p@ss w/"rd\'\\<\xc3\xa9>&\n0123456789'`:  `b'[redacted DB]'`,
		`p%40ss%20w/%22rd%27%5c<%c3%a9>&%0a0123...`: `[redacted DB]...`,
		"'p@ss w/...3456789'":                       "'[redacted DB]...[redacted DB]'",
		"p@ss… abc p@ss w/":                         "p@ss… abc p@ss w/",
		"admin-2024 admin-2025":                     "[redacted LONGER] [redacted admin]-2025",
		"${credentials.admin} [redacted admin]":     "${credentials.admin} [redacted admin]",
	}
	for _, text := range encodings(value) {
		cases["a "+text+" z"] = "a [redacted DB] z"
	}
	for text, want := range cases {
		if got := set.Redact(text); got != want {
			t.Errorf("Redact(%q) = %q, want %q", text, got, want)
		}
	}
	for _, user := range []string{"me:", "you:", "them:"} {
		got := set.Redact(base64.StdEncoding.EncodeToString([]byte(user + value + "!")))
		if before, after, found := strings.Cut(got, Mark("DB")); !found || len(before) > 7 || len(after) > 5 {
			t.Errorf("after %q, base64 is redacted as %q", user, got)
		}
	}
}

func TestAPasswordInAnAddressIsRedactedAlone(t *testing.T) {
	set := (*Set)(nil).With("A", "postgresql://bob:hunter%402@host/db").With("B", "Server=h;PWD=swordfish;").With("C", "postgresql://postgres:postgres@host")
	if got, want := set.Redact("bob:hunter%402@host hunter@2 swordfish postgres"), "bob:[redacted A]@host [redacted A] [redacted B] postgres"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestChunksMakeNoDifference(t *testing.T) {
	letters := rapid.RuneFrom([]rune("abZ.…\\%&\"' \né"))
	rapid.Check(t, func(t *rapid.T) {
		var set *Set
		var parts []string
		values := rapid.SliceOfN(rapid.StringOfN(letters, 4, 12, -1), 1, 3).Draw(t, "values")
		for i, value := range values {
			set = set.With("N"+strconv.Itoa(i), value)
			parts = append(append(parts, encodings(value)...), value[:len(value)-1], value[1:], "...")
		}
		text := strings.Join(rapid.SliceOf(rapid.OneOf(rapid.SampledFrom(parts), rapid.StringOf(letters))).Draw(t, "text"), "")
		got := inChunks(t, set, text)
		if got != set.Redact(text) {
			t.Fatalf("in chunks %q, whole %q", got, set.Redact(text))
		}
		for _, value := range values {
			for _, between := range strings.FieldsFunc(got, func(r rune) bool { return r == '[' || r == ']' }) {
				if !strings.HasPrefix(between, "redacted N") && strings.Contains(between, value) {
					t.Fatalf("%q is left in %q", value, got)
				}
			}
		}
	})
}

func TestAWordIsRedactedOnlyWhereItStandsAlone(t *testing.T) {
	set := (*Set)(nil).WithWords([]Value{{"DB", "hunter"}, {"N", "4711"}, {"ACME", "ACME"}})
	alone := `hunter, 'hunter' a\nhunter (4711) 4711. -4711 hunter.csv ACME [redacted ACME]`
	want := `[redacted DB], '[redacted DB]' a\n[redacted DB] ([redacted N]) [redacted N]. -[redacted N] [redacted DB].csv [redacted ACME] [redacted ACME]`
	inside := "hunters headhunter hunter_2 14711 47110 0.4711 4711.5"
	if got := set.Redact(alone + " " + inside); got != want+" "+inside {
		t.Errorf("got %q", got)
	}
	for _, escape := range []string{"\x1b[31m", "\x1b[0;1m", "\x1b[m", "\x1b[2K", `\x1b[31m`, "a%20", "%3D"} {
		if got := set.Redact(escape + "hunter"); got != escape+"[redacted DB]" {
			t.Errorf("got %q", got)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"hunter", "4711", ".", "5", "n", " ", `\`, "%20", "\x1b[31m"})).Draw(t, "text"), "")
		if got := inChunks(t, set, text); got != set.Redact(text) {
			t.Fatalf("in chunks %q, whole %q", got, set.Redact(text))
		}
	})
}

func inChunks(t *rapid.T, set *Set, text string) (got string) {
	stream := Redactor{Set: set}
	for text != "" {
		n := rapid.IntRange(1, min(len(text), 9)).Draw(t, "chunk")
		got, text = got+stream.Write(text[:n]), text[n:]
	}
	return got + stream.Flush()
}

func TestOnlyAPossibleStartIsHeldBack(t *testing.T) {
	stream := Redactor{Set: (*Set)(nil).With("K", "hunter2")}
	for _, step := range [][2]string{{"Loading...", "Loading..."}, {" hun", " "}, {"gry\n", "hungry\n"}, {"hunt", ""}, {"er2!", "[redacted K]!"}} {
		if got := stream.Write(step[0]); got != step[1] {
			t.Errorf("Write(%q) = %q, want %q", step[0], got, step[1])
		}
	}
}

func BenchmarkRedact(b *testing.B) {
	set := (*Set)(nil).With("A", "sk-made-up-0123456789").With("B", "hunter2 & co").With("C", "tok_ABCDEFGHIJKLMNOP")
	text := strings.Repeat("epoch 12: the loss is 0.123456, and the share of hits 97.5%\n", 1<<14)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		set.Redact(text)
	}
}
