package session

import (
	"context"
	_ "embed" // for move.py
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness/evidence"
	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/jupyter"
)

//go:embed move.py
var moveCode string

// A Folder is a notebook's, as it was at one time.
type Folder struct {
	Path string
	root string // of its workspace
	info os.FileInfo
}

// FolderOf returns the folder that a notebook's kernel starts in.
func FolderOf(ref document.Ref) Folder {
	info, _ := os.Stat(ref.Dir())
	return Folder{workspace.Resolve(ref.Dir()), workspace.Resolve(ref.Workspace.Root), info}
}

// Has reports whether a notebook is in the folder.
func (f Folder) Has(ref document.Ref) bool { return f.Path == workspace.Resolve(ref.Dir()) }

// Move follows a notebook that was in a folder to its new path, so that relative paths mean what they would in
// a clean run. It reports false if the kernel can't, and has then changed nothing. A person's kernel keeps its
// working folder, as it does in their editor.
func (s *Session) Move(ctx context.Context, from Folder, ref document.Ref) bool {
	to := FolderOf(ref)
	moved := func(path string) string { return path }
	if s.Shared() == nil && !s.Ended() && to.Path != from.Path {
		if s.OnServer() || s.Choice.Cwd != "" {
			return false
		}
		var ok bool
		if moved, ok = s.changeFolder(ctx, from, to); !ok {
			return false
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	o := s.origin
	o.search.Ref, o.choice.Python = o.search.Ref.At(ref.Path), moved(o.choice.Python)
	return true
}

// sharedRef returns where a shared kernel's notebook is now, as a person goes on working after they rename it. It needs s.mu.
func (s *Session) sharedRef() document.Ref {
	ref := s.origin.search.Ref
	if file := identity.Find(s.origin.notebook); file != "" && file != ref.File() {
		return ref.At(file)
	}
	return ref
}

// changeFolder returns what has become of a path.
func (s *Session) changeFolder(ctx context.Context, from, to Folder) (moved func(string) string, ok bool) {
	sameFolder := os.SameFile(from.info, to.info) // the system has then moved the working folder by itself
	_, gone := os.Stat(from.Path)
	oldTop, newTop := "", "" // what has moved with the notebook
	if sameFolder || gone != nil {
		oldTop, newTop = from.Path, to.Path
		if rest, err := filepath.Rel(from.root, from.Path); err == nil && filepath.Join(to.root, rest) == to.Path {
			oldTop, newTop = from.root, to.root
		}
	}
	moved = func(path string) string {
		if rest, err := filepath.Rel(oldTop, path); oldTop != "" && err == nil && filepath.IsLocal(rest) {
			return filepath.Join(newTop, rest)
		}
		return path
	}
	arguments := map[string]any{"old": from.Path, "new": to.Path, "root": from.root, "old_top": oldTop, "new_top": newTop, "followed": sameFolder}
	if !s.moveInKernel(ctx, arguments) && !sameFolder {
		return nil, false
	}
	s.mu.Lock()
	importedFromThere := len(s.recorder.modules) > 0 || moved(s.interpreter.Path) != s.interpreter.Path
	for path := range s.recorder.modules {
		// a clean run may import another, so fixing what is stale takes a restart
		s.recorder.modules[path] = loadedModule{Module: evidence.Module{Token: "moved"}}
	}
	s.mu.Unlock()
	if !sameFolder || importedFromThere { // a checkpoint would come back in the old folder
		s.Timeline.Keep(func(*Point) bool { return false })
	}
	return moved, true
}

func (s *Session) moveInKernel(ctx context.Context, arguments map[string]any) bool {
	if !s.HasProbe {
		return false
	}
	text, _ := json.Marshal(arguments)
	literals, _ := json.Marshal([]string{moveCode + "\nmove(**__import__('json').loads(arguments))", string(text)})
	e := s.Prepare(kernel.Code{
		Execute: jupyter.Execute{Code: fmt.Sprintf("(lambda code, text: __import__('builtins').exec(code, {'arguments': text}))(*%s)", literals), Silent: true},
		Timeout: time.Minute, Limits: s.origin.search.Ref.Workspace.Limits,
	})
	defer e.Forget()
	e.Run(context.WithoutCancel(ctx))
	return e.Status == kernel.OK
}
