package secret

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/lazyregexp"
)

var secretVariable = lazyregexp.Regexp(`(?i)(KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)$`)

// ErrFound is a Barrier's answer to data that has a credential in it.
var ErrFound = errors.New("the data holds a credential")

// A Barrier passes binary data on, but no part of a credential. It looks for UTF-8 and for the UTF-32 of NumPy's strings.
type Barrier struct {
	to      io.Writer
	forms   [][]byte
	longest int
	held    []byte // the end of what has come, which may be the start of one
}

// NewBarrier also stops the value of each variable in env whose name suggests a credential.
func NewBarrier(to io.Writer, env []string) *Barrier {
	var texts []string
	for _, v := range Current().Values() {
		texts = append(texts, v.Text)
	}
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); len(value) >= 8 && secretVariable().MatchString(name) {
			texts = append(texts, value)
		}
	}
	b := &Barrier{to: to}
	for _, text := range texts {
		wide, _ := binary.Append(nil, binary.LittleEndian, []rune(text))
		b.forms, b.longest = append(b.forms, []byte(text), wide), max(b.longest, len(wide))
	}
	return b
}

func (b *Barrier) Write(data []byte) (int, error) {
	if len(b.forms) == 0 {
		return b.to.Write(data)
	}
	b.held = append(b.held, data...)
	if slices.ContainsFunc(b.forms, func(form []byte) bool { return bytes.Contains(b.held, form) }) {
		return 0, ErrFound
	}
	safe := max(len(b.held)-b.longest, 0)
	_, err := b.to.Write(b.held[:safe])
	b.held = append(b.held[:0], b.held[safe:]...)
	return len(data), err
}

// Flush passes on the end of the data, after the last Write has succeeded.
func (b *Barrier) Flush() error {
	_, err := b.to.Write(b.held)
	return err
}
