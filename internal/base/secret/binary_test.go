package secret

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
)

func TestABarrierPassesNoPartOfACredential(t *testing.T) {
	const token = "\xf0hunter2-hunter2"
	env, filler := []string{"API_TOKEN=" + token, "HOME=/home/somebody"}, strings.Repeat("/home/somebody ", 20)
	for size := 1; size < 400; size++ {
		pass := func(text string) (string, error) {
			var passed bytes.Buffer
			b := NewBarrier(&passed, env)
			for piece := range slices.Chunk([]byte(text), size) {
				if _, err := b.Write(piece); err != nil {
					return passed.String(), err
				}
			}
			err := b.Flush()
			return passed.String(), err
		}
		if got, err := pass(filler); got != filler || err != nil {
			t.Fatalf("in pieces of %d: got %q, %v", size, got, err)
		}
		if got, err := pass(filler + token + filler); strings.Contains(got, token[:1]) || !errors.Is(err, ErrFound) {
			t.Fatalf("in pieces of %d: got %q, %v", size, got, err)
		}
	}
}
