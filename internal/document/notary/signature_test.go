package notary

import (
	"testing"
	"unicode/utf8"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
)

func TestNumbersAreWrittenAsPythonDoes(t *testing.T) {
	for literal, want := range map[string]string{
		"1E2": "100.0", "1e16": "1e+16", "9999999999999998.0": "9999999999999998.0", "0.0001": "0.0001", "0.00001": "1e-05", "-0.0": "-0.0", "-0": "0",
		"1.50": "1.5", "1e999": "inf", "-Infinity": "-inf", "NaN": "nan", "123456789012345678901234567890": "123456789012345678901234567890",
	} {
		if got := pythonText(literal); got != want {
			t.Errorf("%s became %s, want %s", literal, got, want)
		}
	}
}

func FuzzSignatureIgnoresLayout(f *testing.F) {
	for _, seed := range []string{
		`{"cells": [{"metadata": {"trusted": true}, "source": ["a", "\u00e9"]}, 1], "metadata": [], "a": 1, "a": NaN}`, `[]`, `1`, ``,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		n := &Notary{secret: []byte("key")}
		signature := n.Signature([]byte(text))
		if value := rawjson.Decode([]byte(text)); value.IsObject() && utf8.ValidString(text) &&
			n.Signature(rawjson.Style{}.Encode(value, 0).Bytes()) != signature {
			t.Errorf("%s has another signature once it is laid out anew", text)
		}
	})
}
