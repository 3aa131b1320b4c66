package secret

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
)

var secretVariable = lazyregexp.Regexp(`(?i)(KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)$`)

// MayBeIn reports whether a binary file holds a credential, or the value of a variable in env whose name suggests one.
// It looks for UTF-8 and for the UTF-32 of NumPy's strings. A file that can't be read may hold anything.
func MayBeIn(path string, env []string) bool {
	var texts []string
	for _, v := range Current().Values() {
		texts = append(texts, v.Text)
	}
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); len(value) >= 8 && secretVariable().MatchString(name) {
			texts = append(texts, value)
		}
	}
	var forms [][]byte
	overlap := 0
	for _, text := range texts {
		wide, _ := binary.Append(nil, binary.LittleEndian, []rune(text))
		forms, overlap = append(forms, []byte(text), wide), max(overlap, len(wide))
	}
	f, err := os.Open(path)
	if err != nil {
		return true
	}
	defer f.Close()
	const step = 1 << 20
	for at, window := int64(0), make([]byte, step+overlap); len(forms) > 0; at += step {
		n, err := f.ReadAt(window, at)
		if slices.ContainsFunc(forms, func(form []byte) bool { return bytes.Contains(window[:n], form) }) {
			return true
		}
		if err != nil {
			return !errors.Is(err, io.EOF)
		}
	}
	return false
}
