package pysource

import (
	"slices"
	"testing"
)

func TestPromptReadsItsFields(t *testing.T) {
	facts := Analyse("%%ai {model} -f text\nIs {df.shape} like {row[k]:>3}, import os?\n{{not_this}} {\"nor\": this} {{{n!r}}} {open")
	if want := []Use{{"model", 1}, {"df", 2}, {"row", 2}, {"n", 3}}; !slices.Equal(facts.Reads, want) {
		t.Errorf("it reads %v, want %v", facts.Reads, want)
	}
	if facts.Anything || facts.Broken || len(facts.Needs)+len(facts.Binds)+len(facts.MayMutate) > 0 {
		t.Errorf("a prompt changes nothing and needs nothing, but: %+v", facts)
	}
}
