package chat

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/audit"
)

// A subject is what a chat is about, in paths from the workspace's root.
type subject struct {
	Notebook string `json:"notebook,omitempty"`
	// Within is the folder that the chat is kept to, if that is not the whole workspace. Those who can reach
	// more or less than that have chats of their own, as a chat repeats what its persona has read.
	Within string `json:"within,omitempty"`
}

func subjectOf(root, reach string, notebook op.Path) (s subject) {
	if notebook != "" {
		identity.KeepNotebook(workspace.Resolve(string(notebook))) // so that a rename from now on is seen
		s.Notebook = audit.Name(root, string(notebook))
	}
	if reach != root {
		s.Within = audit.Name(root, reach)
	}
	return s
}

// latest returns the chat that was last written to, among those about a notebook if one is given.
func latest(root string, about subject) string {
	path := latestIn(root, about)
	if path != "" || about.Notebook == "" || about.Within != "" {
		return path
	}
	notebook := workspace.Resolve(audit.File(root, about.Notebook))
	for _, earlier := range identity.EarlierWorkspaces(notebook) {
		if path := latestIn(earlier, subject{Notebook: audit.Name(earlier, notebook)}); path != "" {
			return bring(path, root, about)
		}
	}
	return ""
}

func latestIn(root string, about subject) (path string) {
	if all := chatsIn(root, about); len(all) > 0 {
		return filepath.Join(folder(root), all[0].File)
	}
	return ""
}

// A Summary is a chat in a list.
type Summary struct {
	File     string // its name
	First    string // the start of its first message
	Messages int
	Spoken   time.Time

	modified time.Time
}

// chatsIn lists the chats about a subject, the one that was last written to first.
func chatsIn(root string, about subject) (all []Summary) {
	renames := sync.OnceValue(func() identity.Renames { return identity.RenamesIn(workspace.Resolve(root)) })
	entries, _ := os.ReadDir(folder(root))
	for _, entry := range slices.Backward(entries) {
		info, err := entry.Info()
		if err != nil || filepath.Ext(entry.Name()) != extension {
			continue
		}
		s, ok := subjectIn(filepath.Join(folder(root), entry.Name()), info)
		if ok && s.Within == about.Within && (about.Notebook == "" || renames().Now(s.Notebook, s.Spoken) == about.Notebook) {
			all = append(all, s.Summary)
		}
	}
	slices.SortStableFunc(all, func(a, b Summary) int { return b.modified.Compare(a.modified) })
	return all
}

// bring moves a chat to the workspace that its notebook has moved to, and returns where the chat then is.
func bring(path, root string, about subject) string {
	f, err := Read(path)
	if err != nil {
		return path
	}
	moved, to := f.state(), filepath.Join(folder(root), filepath.Base(path))
	moved.subject = about
	f.Metadata["nbkeel"] = encode(moved)
	if _, err := (&workspace.Workspace{Root: root}).Store("chats"); err != nil || atomicfile.Create(to, bytes.NewReader(encode(f))) != nil {
		return path
	}
	_ = os.Remove(path)
	return to
}

// spoken returns the time of the chat's last message, at which its subject had the name that it gives.
func (f *File) spoken() (last time.Time) {
	if messages := f.Messages(); len(messages) > 0 {
		last = time.UnixMilli(int64(messages[len(messages)-1].Time * 1000))
	}
	return last
}

// notebookNow returns the present name of the notebook that the chat is about, or "".
func (f *File) notebookNow(root string) string {
	name := f.state().Notebook
	if name == "" {
		return ""
	}
	return identity.RenamesIn(workspace.Resolve(root)).Now(name, f.spoken())
}

type knownSubject struct {
	subject
	Summary
	size int64
}

// subjects spares a page that keeps asking for the latest chat from reading them all.
var subjects sync.Map

func subjectIn(path string, info os.FileInfo) (knownSubject, bool) {
	kept, _ := subjects.Load(path)
	if known, ok := kept.(knownSubject); ok && known.modified.Equal(info.ModTime()) && known.size == info.Size() {
		return known, true
	}
	f, err := Read(path)
	if err != nil {
		return knownSubject{}, false
	}
	messages := f.Messages()
	known := knownSubject{f.state().subject, Summary{File: info.Name(), Messages: len(messages), Spoken: f.spoken(), modified: info.ModTime()}, info.Size()}
	if len(messages) > 0 {
		known.First = textview.Shorten(secret.Redact(messages[0].Body), 140)
	}
	subjects.Store(path, known)
	return known, true
}
