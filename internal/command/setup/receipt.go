package setup

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
)

// A receipt is what nbkeel's home remembers of a file that setup added to, so that removing can leave
// it as it was.
type receipt struct {
	Made    bool     `json:"made,omitempty"`    // there was no file
	Folders []string `json:"folders,omitempty"` // that were made for it
	Own     []string `json:"own,omitempty"`     // see draft

	// The text that setup wrote has this Sum. From Start to End it is new, and Old stood there.
	Sum   string `json:"sum,omitempty"`
	Start int    `json:"start"`
	End   int    `json:"end"`
	Old   []byte `json:"old,omitempty"`
}

const receipts = "setup"

func sum(text string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(text))) }

func receiptPath(file string) string {
	return filepath.Join(statedir.Root(), receipts, statedir.Key(file)+".json")
}

// readReceipt returns nil if there is none that can be used.
func readReceipt(file string) (r *receipt) {
	if text, err := os.ReadFile(receiptPath(file)); err != nil || json.Unmarshal(text, &r) != nil {
		return nil
	}
	return r
}

func (r *receipt) write(file string) error {
	if _, err := statedir.Dir(receipts); err != nil {
		return err
	}
	text, _ := json.Marshal(r)
	return atomicfile.Write(receiptPath(file), bytes.NewReader(text))
}

// note records how to get the original text back from the one that is written.
func (r *receipt) note(original, written string) {
	start, same := 0, 0
	for start < min(len(original), len(written)) && original[start] == written[start] {
		start++
	}
	for start+same < min(len(original), len(written)) && original[len(original)-1-same] == written[len(written)-1-same] {
		same++
	}
	r.Sum, r.Start, r.End, r.Old = sum(written), start, len(written)-same, []byte(original[start:len(original)-same])
}

// undo returns the original text, if the file is still as setup wrote it.
func (r *receipt) undo(text string) (original string, untouched bool) {
	if r.Sum != sum(text) || r.Start < 0 || r.Start > r.End || r.End > len(text) {
		return "", false
	}
	return text[:r.Start] + string(r.Old) + text[r.End:], true
}
