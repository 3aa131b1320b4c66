package evidence

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"strings"
)

const (
	sqliteLog = "-wal"
	duckdbLog = ".wal"
)

// DatabaseOf returns the SQLite or DuckDB database that a file is, or belongs to, or "". A log holds some of its data.
func DatabaseOf(path string) (database string, isLog bool) { return databaseOf(path, isDatabase) }

func databaseOf(path string, isDatabase func(string) bool) (database string, isLog bool) {
	for _, ending := range []string{sqliteLog, duckdbLog, "-shm", "-journal", ""} {
		if base, found := strings.CutSuffix(path, ending); found && isDatabase(base) {
			return base, ending == sqliteLog || ending == duckdbLog
		}
	}
	return "", false
}

func isDatabase(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() < 512 || info.Size()%512 != 0 {
		return false
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	var head [16]byte
	_, _ = io.ReadFull(f, head[:])
	return string(head[:]) == "SQLite format 3\x00" || string(head[8:12]) == "DUCK"
}

// DatabaseSignature is Signature with that of the file's write-ahead log, in the probe's form.
func DatabaseSignature(path string) string {
	signature := Signature(path)
	for _, ending := range []string{sqliteLog, duckdbLog} {
		if info, err := os.Stat(path + ending); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			signature += " " + sizeAndTime(info)
		}
	}
	return signature
}

func logIsRecent(path string) bool {
	_, sqlite := mark(path + sqliteLog)
	_, duckdb := mark(path + duckdbLog)
	return sqlite || duckdb
}

// copyContent writes out a file with the changes that are still in its write-ahead log.
func copyContent(to io.Writer, f *os.File) error {
	var content io.Reader = f
	for _, ending := range []string{sqliteLog, duckdbLog} {
		if info, err := os.Stat(f.Name() + ending); err != nil || !info.Mode().IsRegular() {
			continue
		}
		log, err := os.Open(f.Name() + ending)
		if err != nil {
			return err
		}
		defer log.Close()
		if commits := readLog(log); ending == sqliteLog && commits.pages > 0 {
			return commits.apply(to, f, log)
		} else if ending == duckdbLog {
			content = io.MultiReader(f, log)
		}
	}
	_, err := io.Copy(to, content)
	return err
}

// A commitLog is the committed part of SQLite's write-ahead log: see https://sqlite.org/fileformat2.html#walformat.
type commitLog struct {
	pageSize int64
	pages    uint32           // in the database, after the last commit
	latest   map[uint32]int64 // where the log has each page
}

func readLog(log io.ReaderAt) (c commitLog) {
	var header [32]byte
	if _, err := log.ReadAt(header[:], 0); err != nil || binary.BigEndian.Uint32(header[:])|1 != 0x377f0683 || binary.BigEndian.Uint32(header[8:]) > 1<<16 {
		return c
	}
	c = commitLog{pageSize: int64(binary.BigEndian.Uint32(header[8:])), latest: map[uint32]int64{}}
	var frame [24]byte
	pending := map[uint32]int64{}
	for at := int64(len(header)); c.pageSize >= 512; at += c.pageSize {
		// Frames with other salts are left over from before the last checkpoint.
		if _, err := log.ReadAt(frame[:], at); err != nil || !bytes.Equal(frame[8:16], header[16:24]) {
			break
		}
		at += int64(len(frame))
		pending[binary.BigEndian.Uint32(frame[:])] = at
		if pages := binary.BigEndian.Uint32(frame[4:]); pages > 0 {
			for page, place := range pending {
				c.latest[page] = place
			}
			c.pages = pages
			clear(pending)
		}
	}
	return c
}

// apply writes out the database as a checkpoint will leave it, so that a checkpoint changes no token.
func (c commitLog) apply(to io.Writer, database, log io.ReaderAt) error {
	page := make([]byte, c.pageSize)
	for n := range c.pages {
		from, at := database, int64(n)*c.pageSize
		if place, logged := c.latest[n+1]; logged {
			from, at = log, place
		}
		if _, err := from.ReadAt(page, at); err != nil {
			return err
		}
		if _, err := to.Write(page); err != nil {
			return err
		}
	}
	return nil
}
