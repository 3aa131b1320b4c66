// Package setup owns the operations that make other programs use nbkeel, and the hook that they install.
package setup

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/op"
)

var setupGroup = &op.Group{Topic: op.Starting, Summary: "Make another program use nbkeel"}

// Ops returns the operations.
func Ops() (ops []*op.Op) {
	for _, h := range hosts() {
		ops = append(ops, h.op())
	}
	return append(ops, labOp(), gitOp())
}

// A Report says what a setup did.
type Report struct {
	Message string   `json:"message"`
	Changed []string `json:"changed"` // files and settings; empty if all was as asked
	Notes   []string `json:"notes,omitempty"`
}

// Render implements op.Result.
func (r *Report) Render(p *textview.Page) {
	p.Text(r.Message)
	for _, what := range r.Changed {
		p.Text("  changed " + what)
	}
	for _, note := range r.Notes {
		p.Aside("note: " + note)
	}
}

// program returns the path by which other programs should start this one. That on the PATH is
// preferred, as it may be a link that outlives an upgrade.
func program() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", fault.New(fault.IO, "nbkeel can't find its own file: %v", err).Next("run it by its full path")
	}
	listed, _ := exec.LookPath("nbkeel")
	a, _ := os.Stat(self)
	if b, err := os.Stat(listed); err == nil && filepath.IsAbs(listed) && os.SameFile(a, b) {
		return listed, nil
	}
	return self, nil
}

func userHome(caller *op.Caller) string {
	if runtime.GOOS == "windows" {
		return cmp.Or(caller.Getenv("USERPROFILE"), caller.Getenv("HOME"))
	}
	return caller.Getenv("HOME")
}
