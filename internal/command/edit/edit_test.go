package edit

import (
	"encoding/json"
	"testing"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/notebook"
)

func TestOldTextMustFitExactlyOnePlace(t *testing.T) {
	for _, c := range []struct {
		source, old, replacement, want string
		code                           fault.Code
	}{
		{source: "rate = 0.20", old: "0.20", replacement: "$1", want: "rate = $1"},
		{source: "a\r\nb\r\nc", old: "a\nb", replacement: "x\ny", want: "x\r\ny\r\nc"},
		{source: "", old: "", replacement: "x", want: "x"},
		{source: "x", old: "", code: fault.Usage},
		{source: "x = 1", old: "x=1", code: fault.NotFound},
		{source: "x + x", old: "x", code: fault.Ambiguous},
		{source: "aaa", old: "aa", code: fault.Ambiguous},
	} {
		source, _ := json.Marshal(c.source)
		nb, err := notebook.Parse([]byte(`{"nbformat": 4, "nbformat_minor": 4, "cells": [{"cell_type": "raw", "source": ` + string(source) + `}]}`))
		if err != nil {
			t.Fatal(err)
		}
		got, err := Edit{OldSource: &c.old, NewSource: &c.replacement}.newSource(nb.Cells()[0])
		if got != c.want || (err != nil || c.code != "") && !fault.Is(err, c.code) {
			t.Errorf("%q in %q gives %q, %v", c.old, c.source, got, err)
		}
	}
}

func TestNoArgumentIsIgnored(t *testing.T) {
	for _, e := range []Edit{
		{Mode: "delete", NewSource: new("x")}, {Mode: "replace", After: "1"}, {Mode: "insert", OldSource: new("x")},
		{Mode: "move", Tags: &[]string{}}, {Mode: "swap"},
	} {
		if err := e.checkArguments(); !fault.Is(err, fault.Usage) {
			t.Errorf("%+v: %v", e, err)
		}
	}
	if err := (Edit{Mode: "delete", NewSource: new(""), CellType: notebook.Code}).checkArguments(); err != nil {
		t.Errorf("the empty arguments that models send: %v", err)
	}
}
