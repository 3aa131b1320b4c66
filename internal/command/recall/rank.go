package recall

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
)

// words splits at all but letters and digits, so that read_csv is found by csv. A Chinese or Japanese character is a word.
func words(text string) (all []string) {
	for field := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r)
	}) {
		from := 0
		for i, r := range field {
			if r >= 0x2e80 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana) {
				if from < i {
					all = append(all, field[from:i])
				}
				all, from = append(all, string(r)), i+len(string(r))
			}
		}
		if from < len(field) {
			all = append(all, field[from:])
		}
	}
	return all
}

// count says how often a text has each term. A part of a longer word counts half, as does the singular of a plural.
func count(text string, terms []string) []float64 {
	counts := make([]float64, len(terms))
	for _, word := range words(text) {
		for i, term := range terms {
			if word == term {
				counts[i]++
			} else if stem := strings.TrimSuffix(term, "s"); len(stem) >= 4 && strings.Contains(word, stem) ||
				len(stem) == 3 && strings.TrimSuffix(word, "s") == stem {
				counts[i] += 0.5
			}
		}
	}
	return counts
}

func (m *Hit) searched() string {
	text := m.Text + "\n" + m.Error
	if m.Fix != nil {
		text += "\n" + m.Fix.Change
	}
	return text
}

// rank returns the memories that have any term, scored by BM25 times the share of the terms that they have.
// The query as a phrase counts double. Of equals, the newest comes first.
func rank(memories []*Hit, terms []string, query string) []*Hit {
	const k1, b = 1.2, 0.75
	counts, having, total := make([][]float64, len(memories)), make([]float64, len(terms)), 0.0
	for i, m := range memories {
		text := m.searched()
		counts[i], total = count(text, terms), total+float64(len(text))
		for t, n := range counts[i] {
			having[t] += math.Ceil(min(n, 1))
		}
	}
	hits, all := []*Hit{}, float64(len(memories))
	for i, m := range memories {
		text, has := m.searched(), 0.0
		for t, n := range counts[i] {
			if n > 0 {
				rarity := math.Log(1 + (all-having[t]+0.5)/(having[t]+0.5))
				m.Score, has = m.Score+rarity*n*(k1+1)/(n+k1*(1-b+b*float64(len(text))*all/total)), has+1
			}
		}
		if has == 0 {
			continue
		}
		if m.Score *= has / float64(len(terms)) * m.weight(); len(terms) > 1 && strings.Contains(strings.ToLower(text), strings.ToLower(query)) {
			m.Score *= 2
		}
		m.Score, hits = math.Round(m.Score*1000)/1000, append(hits, m)
	}
	slices.SortStableFunc(hits, func(x, y *Hit) int { return cmp.Or(cmp.Compare(y.Score, x.Score), y.Time.Compare(x.Time)) })
	return hits
}

// weight puts a fix, which is worth most, above the versions of the cell that it fixed.
func (m *Hit) weight() float64 {
	switch {
	case m.Fix != nil:
		return 1.5
	case m.Kind == earlier:
		return 0.7
	}
	return 1
}
