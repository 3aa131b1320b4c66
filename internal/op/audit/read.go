package audit

import (
	"bytes"
	"errors"
	"hash/maphash"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/identity"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

// snapshot gives the file and the head as they were at one moment, and keeps no writer waiting.
func snapshot(root string, use func(*io.SectionReader) error) (head, error) {
	path := Path(root)
	log, err := atomicfile.Lock(path)
	end := readHead(path)
	if errors.Is(err, fs.ErrNotExist) {
		return end, use(io.NewSectionReader(strings.NewReader(""), 0, 0))
	}
	var size int64
	if err == nil {
		size = log.Info.Size()
		log.Close()
	} else if info, err := os.Stat(path); err == nil { // an audit log that can't be locked can't be written either
		size = info.Size()
	}
	f, err := os.Open(path)
	if err == nil {
		defer f.Close()
		err = use(io.NewSectionReader(f, 0, size))
	}
	if err != nil {
		return end, fault.New(fault.IO, "the audit log can't be read: %v", err).Next("check the permissions of %s", path)
	}
	return end, nil
}

// Each gives a workspace's records, the oldest first, each with its line. It checks nothing.
// A record names each notebook as that is named now.
func Each(root string, use func(r Record, line []byte)) error {
	update := updater(root)
	_, err := snapshot(root, func(file *io.SectionReader) error {
		return eachLine(file, func(line []byte) {
			if r, ok := parse(line); ok {
				update(&r)
				use(r, line)
			}
		})
	})
	return err
}

// Newest gives the records that Fold would leave, the newest first, until use returns false. It reads no more of the file than that takes.
func Newest(root string, use func(Record) bool) error {
	update, ended := updater(root), map[string]bool{}
	_, err := snapshot(root, func(file *io.SectionReader) error {
		return eachLineBackward(file, func(line []byte) bool {
			r, ok := parse(line)
			if !ok || r.Result == Started && ended[r.Action] {
				return true
			}
			ended[r.Action] = ended[r.Action] || r.Result != Started
			update(&r)
			return use(r)
		})
	})
	return err
}

func eachLineBackward(file *io.SectionReader, use func([]byte) bool) error {
	var rest []byte // the end of a line that starts further up
	for end := file.Size(); end > 0; {
		block := make([]byte, min(end, max(64<<10, int64(len(rest)))))
		end -= int64(len(block))
		if _, err := file.ReadAt(block, end); err != nil {
			return err
		}
		lines := bytes.Split(append(block, rest...), []byte("\n"))
		for _, line := range slices.Backward(lines[1:]) {
			if !use(line) {
				return nil
			}
		}
		rest = lines[0]
	}
	use(rest)
	return nil
}

// Read returns the records that Each gives. What their fields point to is shared, and must not be changed.
func Read(root string) (records []Record, err error) {
	read, _, err := readWhole(root)
	records, update := slices.Clone(read.records), updater(root)
	for i := range records {
		update(&records[i])
	}
	return records, err
}

// updater returns what gives a record the present names of its notebooks.
func updater(root string) func(*Record) {
	renames := identity.RenamesIn(workspace.Resolve(root))
	return func(r *Record) {
		if renames.Any() {
			r.rename(func(name string) string { return renames.Now(name, r.Time) })
		}
	}
}

// A reading is what the first size bytes of an audit log's file hold.
type reading struct {
	size    int64
	sum     uint64
	records []Record
	links   []link // one for each line
}

// A memory keeps a reading for as long as somebody asks for it again, as a page does: parsing is nearly all of the cost.
type memory struct {
	sync.Mutex
	reading
	seed   maphash.Seed
	expiry *time.Timer
}

const rememberFor = 5 * time.Minute

var memories sync.Map // by the file's path

func readWhole(root string) (reading, head, error) {
	path := Path(root)
	kept, _ := memories.LoadOrStore(path, &memory{seed: maphash.MakeSeed()})
	m := kept.(*memory)
	m.Lock()
	defer m.Unlock()
	if m.expiry == nil {
		m.expiry = time.AfterFunc(rememberFor, func() { memories.Delete(path) })
	}
	m.expiry.Reset(rememberFor)
	end, err := snapshot(root, m.catchUp)
	return m.reading, end, err
}

// catchUp parses the lines that are new. It still reads every byte, so that a change to an old one is never missed.
func (m *memory) catchUp(file *io.SectionReader) error {
	var sum maphash.Hash
	sum.SetSeed(m.seed)
	if _, err := io.CopyN(&sum, file, m.size); err != nil || sum.Sum64() != m.sum {
		m.reading = reading{}
		sum.Reset()
		_, _ = file.Seek(0, io.SeekStart)
	}
	err := eachLine(file, func(line []byte) {
		l := link{line: len(m.links) + 1}
		if r, ok := parse(line); ok {
			l.seq, l.prev, l.hash, l.sealed, l.torn, l.lost = r.Seq, r.Prev, r.Hash, sealed(line), r.Torn, r.Lost
			m.records = append(m.records, r)
		}
		m.links = append(m.links, l)
		// A last line that has no end is counted with one. If it goes on in another way, the sums differ.
		_, _ = sum.Write(line)
		_ = sum.WriteByte('\n')
		m.size += int64(len(line)) + 1
	})
	m.sum = sum.Sum64()
	return err
}
