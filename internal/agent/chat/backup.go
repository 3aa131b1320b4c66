package chat

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/retry"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
)

// JupyterLab saves a chat from what it read when it opened the file, and so drops what nbkeel has added
// since. It keeps a message that a person deletes, marked as deleted, so one that is missing was dropped.
// nbkeel therefore keeps a backup of each chat in its home, and puts missing messages back from that.

const (
	backupFolder = "chats"
	// orphanLife is how long a backup outlasts its last change if its chat is gone, as on a disk that is not mounted.
	orphanLife  = 30 * 24 * time.Hour
	restorePoll = 500 * time.Millisecond
)

// A backup is a chat as nbkeel last wrote it. Its file has the chat's path on a line, and then the rest.
type backup struct {
	Chat *File `json:"chat"`
	// AnyID says that the file had no ID when nbkeel first wrote to it, so JupyterLab may have chosen another.
	AnyID bool `json:"any_id,omitempty"`
}

func backupPath(chat string) string {
	return filepath.Join(statedir.Root(), backupFolder, statedir.Key(chat)+".jsonl")
}

// backupOf returns the backup of the chat in a file, or nil if there is none or the file now holds another chat.
func backupOf(path string, f *File) *backup {
	text, _ := os.ReadFile(backupPath(path))
	_, text, _ = bytes.Cut(text, []byte("\n"))
	var b backup
	if json.Unmarshal(text, &b) != nil || b.Chat == nil || !b.AnyID && f.id() != "" && f.id() != b.Chat.id() {
		return nil
	}
	return &b
}

func (b *backup) save(path string) error {
	if _, err := statedir.Dir(backupFolder); err != nil {
		return err
	}
	return atomicfile.Write(backupPath(path), bytes.NewReader(slices.Concat(encode(path), encode(b))))
}

// restore puts back what a file has lost, each message in the place that its time gives it.
func (b *backup) restore(f *File) {
	if b == nil {
		return
	}
	messages, present := f.Messages(), map[string]bool{}
	for _, m := range messages {
		present[m.ID] = true
	}
	for i, m := range b.Chat.Messages() {
		if m.ID == "" || present[m.ID] {
			continue
		}
		at := len(messages)
		for at > 0 && messages[at-1].Time > m.Time {
			at--
		}
		messages, f.RawMessages = slices.Insert(messages, at, m), slices.Insert(f.RawMessages, at, b.Chat.RawMessages[i])
		f.restored = true
	}
	if f.restored = f.restored || f.Metadata["nbkeel"] == nil; !f.restored {
		return
	}
	f.RawMessages = append([]json.RawMessage{}, f.RawMessages...)
	f.Metadata["id"], f.Metadata["nbkeel"] = b.Chat.Metadata["id"], b.Chat.Metadata["nbkeel"]
	addMissing(f.Users, b.Chat.Users)
	addMissing(f.Attachments, b.Chat.Attachments)
}

func addMissing(to, from map[string]json.RawMessage) {
	for key, value := range from {
		if to[key] == nil {
			to[key] = value
		}
	}
}

// repair writes a chat's file again if it has lost messages. Every reader finds them in the backup, so a
// failure loses nothing. An empty file is left alone, as JupyterLab may be about to fill it.
func repair(path string) {
	if info, err := os.Stat(path); err != nil || info.Size() == 0 {
		return
	}
	if f, err := Read(path); err == nil && f.restored {
		_ = update(path, func(*File) {})
	}
}

// keepRepaired repairs a chat's file whenever that changes, and a last time in stop.
func keepRepaired(path string) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		var seen os.FileInfo
		for retry.Sleep(ctx, restorePoll) == nil {
			if now, err := os.Stat(path); err == nil && (seen == nil || now.Size() != seen.Size() || !now.ModTime().Equal(seen.ModTime())) {
				seen = now
				repair(path)
			}
		}
	}()
	return func() {
		cancel()
		<-done
		repair(path)
	}
}

// pruneBackups removes the old backups of chats that are gone.
func pruneBackups() {
	dir := filepath.Join(statedir.Root(), backupFolder)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > orphanLife && isOrphan(path) {
			_ = os.Remove(path)
		}
	}
}

func isOrphan(backup string) bool {
	file, err := os.Open(backup)
	if err != nil {
		return false
	}
	defer file.Close()
	var chat string
	line, _ := bufio.NewReader(file).ReadBytes('\n')
	_ = json.Unmarshal(line, &chat)
	_, err = os.Stat(chat)
	return errors.Is(err, fs.ErrNotExist)
}
