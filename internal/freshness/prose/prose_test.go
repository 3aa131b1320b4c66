package prose

import (
	"strings"
	"testing"

	"github.com/nbkeel/nbkeel/notebook"
)

// stale gives the new values that a text has fallen behind, once a cell prints something else.
func stale(t testing.TB, markdown, before, after string) (found []string) {
	nb := notebook.New(notebook.Kernelspec{})
	code, _ := nb.Insert(0, notebook.Code, "print(result)")
	_, _ = nb.Insert(1, notebook.Code, "pass")
	if _, err := nb.Insert(2, notebook.Markdown, markdown); err != nil {
		t.Skip(err)
	}
	printed := func(text string) []notebook.Output {
		return []notebook.Output{{Type: notebook.Stream, Name: "stdout", Text: text}}
	}
	text := Read(nb)
	anchors := text.Anchors(code.ID(), printed(before))
	_ = code.SetOutputs(printed(after), 1)
	for _, f := range text.Stale(anchors) {
		found = append(found, f.Quote+": "+f.Old+" to "+f.New)
	}
	return found
}

func TestStaleQuotes(t *testing.T) {
	for _, c := range [][4]string{
		{"It is **87.3%** right.", "accuracy 0.8731", "accuracy 0.512", "87.3%: 0.8731 to 0.512"},
		{"A share of 25%.", "0.25", "0.7", "25%: 0.25 to 0.7"},
		{"It is 87%.", "0.866", "0.9", "87%: 0.866 to 0.9"},
		{"Accuracy is 85%.", "accuracy 0.85", "accuracy 0.7", "85%: 0.85 to 0.7"},
		{"An R² of 0.873", "fit: 87.3%", "fit: 51.2%", "0.873: 87.3% to 51.2%"},
		{"We took \\$1,234,568.", "1234567.89", "99.5", "$1,234,568: 1234567.89 to 99.5"},
		{"About €1.2M in all", "total 1,234,567", "total 2,000,001", "€1.2M: 1,234,567 to 2,000,001"},
		{"3.4 million trips", "3.41e+06", "2.9e+06", "3.4 million: 3.41e+06 to 2.9e+06"},
		{"Some 12,000 rows", "(12034, 7)", "(9100, 7)", "12,000: 12034 to 9100"},
		{"Es sind 1.234,5 € und 87,3 %", "1234.51\n0.873", "7.5\n0.1", "1.234,5 €: 1234.51 to 7.5; 87,3 %: 0.873 to 0.1"},
		{"It fell by 3.2%", "change -0.032", "change 0.05", "3.2%: -0.032 to 0.05"},
		{"The mean is 41.7", "n 10\nmean 41.66", "new line 5\nn 12\nmean 39.1", "41.7: 41.66 to 39.1"},
		{"The mean is 41.7", "mean 41.66", "no data", "41.7: 41.66 to "},

		{"It is 87.3%.", "0.8731", "0.8729", ""},
		{"It went from 87.3% to 51.2%.", "0.873", "0.512", ""},
		{"In 2019 we had 3 shops and 45 staff.", "2019 3 45", "2020 4 46", ""},
		{"101. First\n## 2.5 Results\nSee Figure 3.1, [a](http://b/1.25) and 2024-01-15.", "101 2.5 3.1 1.25 2024-01-15", "7", ""},
		{"```\nx = 0.873\n```\npandas 2.1.4, v1.25, at 10:30.5", "0.873 2.1 1.25 30.5", "7", ""},
		{"A threshold of 0.5", "0.1 0.2 0.3 0.4 0.5 0.6", "0.7", ""},
		{"It is -4.25", "4.25", "7", ""},
	} {
		if got := strings.Join(stale(t, c[0], c[1], c[2]), "; "); got != c[3] {
			t.Errorf("%q after %q became %q: got %q, want %q", c[0], c[1], c[2], got, c[3])
		}
	}
}

func FuzzAnOutputThatStaysRaisesNothing(f *testing.F) {
	f.Add("87.3% of $1,234.5M, -1e999 and 1.234,5", "0.873 1234.5e6 -1e999")
	f.Fuzz(func(t *testing.T, markdown, output string) {
		output = strings.ToValidUTF8(output, "")
		if found := stale(t, markdown, output, output); found != nil {
			t.Error(found)
		}
	})
}
