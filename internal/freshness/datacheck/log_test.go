package datacheck

import (
	"os"
	"slices"
	"strconv"
	"testing"
)

func add(t *testing.T, root string, from, to int) (added []Finding) {
	t.Helper()
	for i := from; i < to; i++ {
		added = append(added, Finding{Key: strconv.Itoa(i), Kind: Outliers})
	}
	if err := Add(root, added...); err != nil {
		t.Fatal(err)
	}
	return added
}

func TestTheLogIsFollowedByACursor(t *testing.T) {
	t.Setenv("NBKEEL_HOME", t.TempDir())
	root := t.TempDir()
	expect := func(root string, cursor int64, want []Finding, wantNext int64) {
		t.Helper()
		if got, next := Since(root, cursor); !slices.Equal(got, want) || next != wantNext {
			t.Errorf("since %d: got %d findings and %d, want %d and %d", cursor, len(got), next, len(want), wantNext)
		}
	}
	expect(root, -1, nil, 0)
	first := add(t, root, 0, 3)
	expect(root, -1, nil, 3)
	expect(root, 1, first[1:], 3)
	expect(root, 3, nil, 3)
	expect(t.TempDir(), 0, nil, 0)

	many := add(t, root, 3, logLength+10)
	expect(root, 3, many[7:], logLength+10)
	expect(root, logLength+9, many[len(many)-1:], logLength+10)

	if err := os.WriteFile(logPath(root), []byte("{damaged"), 0o600); err != nil {
		t.Fatal(err)
	}
	expect(root, logLength+10, add(t, root, 0, 2), 2)
}
