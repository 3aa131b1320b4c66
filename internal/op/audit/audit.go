package audit

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

func folder(id identity.ID) string { return filepath.Join("trail", string(id)) }

func pathOf(id identity.ID) string { return filepath.Join(statedir.Root(), folder(id), "trail.jsonl") }

// Path returns the file that has a workspace's records.
func Path(root string) string { return pathOf(identity.Workspace(workspace.Resolve(root))) }

// A head is where a chain ends.
type head struct {
	seq  int
	size int64
	hash string

	damaged bool // its file has something else in it
}

func headPath(log string) string { return filepath.Join(filepath.Dir(log), "head") }

// damagedHeadPath is where a damaged head is set aside, so that new records don't hide the damage.
func damagedHeadPath(log string) string { return headPath(log) + ".damaged" }

func readHead(log string) (h head) {
	text, _ := os.ReadFile(headPath(log))
	if _, err := fmt.Sscan(string(text), &h.seq, &h.size, &h.hash); err != nil || len(h.hash) != 2*sha256.Size {
		return head{damaged: len(text) > 0}
	}
	return h
}

// write overwrites in place, at one length: replacing the file would take as long as a whole edit.
func (h head) write(log string) error {
	f, err := os.OpenFile(headPath(log), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(f, "%20d %20d %s\n", h.seq, h.size, h.hash)
	return errors.Join(err, f.Close())
}

// Add appends a record to the audit log of the workspace at root, with its secrets taken out. Any number
// of processes may call it at once.
func Add(root string, r Record) error {
	r.tidy(root)
	root = workspace.Resolve(root)
	r.rename(func(name string) string {
		if identity.IsNotebook(name) {
			identity.KeepNotebook(File(root, name)) // so that a rename is seen before this record, and can be seen after it
		}
		return name
	})
	if err := add(root, r); err != nil {
		return fault.New(fault.IO, "this is not in the audit log, which can't be written: %v", err).Next("make room in %s, or set NBKEEL_HOME", statedir.Root())
	}
	return nil
}

func add(root string, r Record) error {
	log, err := lock(identity.KeepWorkspace(root))
	if err != nil {
		return err
	}
	defer log.Close()
	size, end := log.Info.Size(), readHead(log.Name())
	if end.damaged {
		_ = os.Rename(headPath(log.Name()), damagedHeadPath(log.Name()))
	}
	r.Lost = size == 0 && end.seq == 0 && identity.HadAuditLog(root)
	var gap []byte
	if r.Torn = false; size != end.size {
		if end, r.Torn, err = recoverEnd(io.NewSectionReader(log, 0, size), end); err != nil {
			return err
		}
		if last := []byte{'\n'}; size > 0 {
			if _, err := log.ReadAt(last, size-1); err != nil || last[0] != '\n' {
				gap = []byte{'\n'}
			}
		}
	}
	r.Version, r.Seq, r.Time, r.Prev = version, end.seq+1, time.Now().UTC().Truncate(time.Millisecond), end.hash
	line, err := r.seal()
	if err != nil {
		return err
	}
	n, err := log.WriteAt(append(gap, line...), size)
	if err != nil {
		return err
	}
	identity.NoteAuditLog(root)
	return head{seq: r.Seq, size: size + int64(n), hash: r.Hash}.write(log.Name())
}

func lock(id identity.ID) (*atomicfile.Locked, error) {
	return atomicfile.LockOrMake(pathOf(id), func() error {
		_, err := statedir.Dir(folder(id))
		return err
	})
}

// recoverEnd finds the end of a file that its head doesn't describe. After a crash the file may be
// ahead. If it is behind, the chain goes on from the head, so that new records don't hide the cut.
func recoverEnd(file io.Reader, end head) (_ head, torn bool, err error) {
	err = eachLine(file, func(line []byte) {
		r, ok := parse(line)
		if torn = !ok; ok && r.Seq == end.seq+1 && r.Prev == end.hash && sealed(line) {
			end = head{seq: r.Seq, hash: r.Hash}
		}
	})
	return end, torn, err
}

func eachLine(file io.Reader, use func([]byte)) error {
	for lines := bufio.NewReaderSize(file, 64<<10); ; {
		line, err := lines.ReadBytes('\n')
		if len(line) > 0 {
			use(bytes.TrimSuffix(line, []byte("\n")))
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}
