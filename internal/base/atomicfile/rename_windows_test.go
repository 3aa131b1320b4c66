package atomicfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestWriteOutlastsAReaderThatBlocksIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a")
	reader, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	time.AfterFunc(50*time.Millisecond, func() { _ = reader.Close() })
	err = Write(path, strings.NewReader("new"))
	if text, _ := os.ReadFile(path); err != nil || string(text) != "new" {
		t.Errorf("got %q and %v", text, err)
	}
}
