package compare

import (
	"testing"

	"github.com/nbkeel/nbkeel/notebook"
)

func FuzzSamenessIsReflexiveAndSymmetric(f *testing.F) {
	f.Add("<A at 0x7f00aa10> 1.0000001e3 2026-01-02 03:04:05\n 50%|##  | 1/2 [00:01<00:01, 1.0it/s]\r", "<A at 0x7f00bb20> 1000 2026-01-02 03:04:06\n")
	f.Add(`<table id="T_ab1"><tr><th>a<td>1.0</table><style>x</style>`, `<svg><g id="p1a2b3c4d5e" d="M 1.0 2"/></svg>`)
	f.Add(`{"a": [1.0, NaN, {"model_id": "x"}]}`, "/tmp/ipykernel_1/2.py:1: UserWarning: w\n  warn()\n{'a', 'b'}")
	f.Fuzz(func(t *testing.T, a, b string) {
		forms := func(text string) []notebook.Output {
			return list(stdout(text), stderr(text), plain(text), raised("E", text), shown("text/html", text), shown("image/svg+xml", text),
				shown("image/png", text), shown("application/json", text))
		}
		for i, first := range forms(a) {
			if found := Outputs(list(first), list(first), usual); len(found) > 0 {
				t.Errorf("form %d differs from itself: %+v", i, found)
			}
			second := forms(b)[i]
			if there, back := Outputs(list(first), list(second), usual), Outputs(list(second), list(first), usual); (len(there) == 0) != (len(back) == 0) {
				t.Errorf("form %d gives %+v one way and %+v the other", i, there, back)
			}
		}
	})
}
