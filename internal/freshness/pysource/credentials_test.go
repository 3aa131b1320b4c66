package pysource

import (
	"slices"
	"strings"
	"testing"
)

func TestCredentials(t *testing.T) {
	for source, want := range map[string]string{
		"x = ${credentials.A}.strip() # ${credentials.B}":        "A",
		"x = f'#${credentials.A}', '''\n# ${credentials.b-2}'''": "A b-2",
		"!curl host/#${credentials.A} # ${credentials.B}":        "A",
		"%%bash\n# ${credentials.B}\necho ${credentials.A}":      "A",
		"%%markdown\n${credentials.A}":                           "",
	} {
		if got := strings.Join(Credentials(source), " "); got != want {
			t.Errorf("%q needs %q, want %q", source, got, want)
		}
		facts := Analyse(source)
		if facts.Broken || slices.ContainsFunc(facts.Reads, func(use Use) bool { return use.Name == "credentials" }) {
			t.Errorf("%q: broken is %v, and it reads %v", source, facts.Broken, facts.Reads)
		}
	}
}

func TestAPromptAloneNamesNoCredential(t *testing.T) {
	if names := Credentials("In [${credentials.KEY}]:"); names != nil {
		t.Errorf("it names %q", names)
	}
}
