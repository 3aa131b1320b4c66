package cells

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/sandbox"
	"github.com/nbkeel/nbkeel/internal/freshness/evidence"
	"github.com/nbkeel/nbkeel/internal/op"
)

// Past these, hashing what a script is granted may well take longer than running it again.
const (
	maxHashedFiles = 10_000
	maxHashedBytes = 4 << 30
)

var errNotHashed = errors.New("the files can't be hashed")

// observable reports whether all that the script can reach, beside its inputs, is the files that it is granted.
func (s *script) observable() bool { return s.confined && !s.Network && len(s.Secrets) == 0 }

// evidence describes the files that the script can reach: first those that it only reads, and then those
// that it may write. It is "" if they can't be described.
func (s *script) evidence(ctx context.Context, job sandbox.Job) string {
	if !s.observable() {
		return ""
	}
	if len(job.Grants) == 0 {
		return flow.InputsOnly
	}
	var read, written []string
	for _, grant := range job.Grants {
		if grant.Write {
			written = append(written, grant.Path)
		} else {
			read = append(read, grant.Path)
		}
	}
	readSum, readErr := hashTrees(ctx, read, slices.Concat(job.Hidden, written), written)
	writtenSum, writtenErr := hashTrees(ctx, written, job.Hidden, nil)
	if readErr != nil || writtenErr != nil {
		return ""
	}
	return readSum + " " + writtenSum
}

// sameReads reports whether two pieces of evidence agree on the files that a script only reads.
func sameReads(a, b string) bool {
	a, _, _ = strings.Cut(a, " ")
	b, _, _ = strings.Cut(b, " ")
	return a == b
}

// ReadsChanged reports whether files that a script only read have changed since it left this evidence.
func ReadsChanged(ctx context.Context, caller op.Caller, config flow.ScriptConfig, earlier string) bool {
	s, err := newScript(caller, config)
	if err != nil || earlier == "" {
		return false
	}
	grants, err := s.grants()
	return err != nil || !sameReads(earlier, s.evidence(ctx, sandbox.Job{Grants: grants, Hidden: s.hidden()}))
}

// hashTrees hashes the names and the content of all that is in some files and folders. It leaves out the
// tops and the paths inside them that it is given. A link counts as its text, as a script can follow it
// only to what it is granted anyway.
func hashTrees(ctx context.Context, tops, skipInside, skipTops []string) (string, error) {
	hash := sha256.New()
	var files []string
	var size int64
	for i, top := range tops {
		if slices.Contains(skipTops, top) {
			continue
		}
		err := filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			if path != top && slices.Contains(skipInside, path) {
				if entry.IsDir() {
					return fs.SkipDir
				}
				return nil
			}
			info, err := entry.Info()
			if err != nil {
				return err
			}
			var target string
			switch {
			case info.Mode().IsRegular():
				files, size = append(files, path), size+info.Size()
			case info.Mode()&fs.ModeSymlink != 0:
				target, err = os.Readlink(path)
			case !info.IsDir():
				err = errNotHashed
			}
			if len(files) > maxHashedFiles || size > maxHashedBytes {
				return errNotHashed
			}
			_, _ = fmt.Fprintf(hash, "%d %q %v %q\n", i, strings.TrimPrefix(path, top), info.Mode().Type(), target)
			return err
		})
		if err != nil {
			return "", err
		}
	}
	for _, path := range files {
		if ctx.Err() != nil {
			return "", ctx.Err()
		}
		_, _ = fmt.Fprintln(hash, evidence.Token(path))
	}
	return fmt.Sprintf("%.16x", hash.Sum(nil)), nil
}
