package pysource

import "strings"

// prompt reads the variables that the body of an %%ai cell fills in. A field that names none is left
// as it is, so it is no error.
func (a *analyser) prompt(body []string, line int32) {
	a.facts.Foreign = a.facts.Foreign || len(body) > 0
	for i, text := range body {
		for _, field := range strings.Split(strings.ReplaceAll(text, "{{", ""), "{")[1:] {
			name := nameAt(field)
			if strings.Contains(field, "}") && strings.IndexAny(field[len(name):], "}.[!:") == 0 {
				a.glance(name, line+int32(i))
			}
		}
	}
}
