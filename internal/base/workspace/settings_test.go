package workspace

import (
	"bytes"
	"reflect"
	"testing"
)

func FuzzSettingsReadAlikeFromWindows(f *testing.F) {
	f.Add([]byte("stamps = false # no\n[limits]\ncells = 3\n[[rules]]\npath = 'a/**'\neffect = 'write'\ndecision = 'ask'\n[personas.p]\ncommand = ['a']\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		plain, windows := Defaults(), Defaults()
		if plain.decode(text) != nil || bytes.ContainsAny(text, "\r\ufeff") || bytes.Contains(text, []byte(`"""`)) || bytes.Contains(text, []byte("'''")) {
			return
		}
		if err := windows.decode(append([]byte("\ufeff"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...)); err != nil ||
			!reflect.DeepEqual(plain, windows) && !bytes.Contains(text, []byte("nan")) {
			t.Errorf("got %+v, %v, want %+v", windows, err, plain)
		}
	})
}
