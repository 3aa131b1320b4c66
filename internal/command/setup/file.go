package setup

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

// A file is one of a host's, with the parts that belong in it.
type file struct {
	path  string
	blank string // what it holds when it has nothing to say
	parts []part
}

func (f file) read() (text string, exists bool, err error) {
	if info, err := os.Stat(f.path); err == nil && !info.Mode().IsRegular() {
		return "", true, errors.New("it is not a plain file")
	}
	content, err := os.ReadFile(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", false, nil
	}
	if text = string(content); strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		return "", true, errors.New("it is in UTF-16, and must be saved as UTF-8")
	}
	return text, true, err
}

// filled makes an empty file one that can be added to.
func (f file) filled(text string) string {
	if strings.Trim(strings.TrimPrefix(text, bom), whiteSpace) == "" {
		return text + f.blank
	}
	return text
}

// launches returns the commands of the parts that are in the file.
func (f file) launches() (found []launch, err error) {
	text, _, err := f.read()
	if err != nil || !strings.Contains(text, serverName) && !strings.Contains(text, HookArgument) {
		return nil, nil // a file that setup has had no hand in is not nbkeel's to judge
	}
	for _, p := range f.parts {
		if l, err := p.find(text); l != nil {
			found = append(found, *l)
		} else if err != nil && !errors.Is(err, errForeign) {
			return nil, err
		}
	}
	return found, nil
}

// A change is a file's next text.
type change struct {
	path, real string // as it is named, and with its links followed
	old, text  string
	exists     bool
	adds       bool
	deletes    bool
	receipt    *receipt
}

// plan works out the change that puts the parts in or takes them out. It is nil if there is none to make.
func (f file) plan(wanted bool) (c *change, err error) {
	c = &change{path: f.path, real: workspace.Resolve(f.path), adds: wanted}
	if c.old, c.exists, err = f.read(); err != nil {
		return nil, err
	}
	kept := readReceipt(c.real)
	c.receipt = cmp.Or(kept, &receipt{})
	original, untouched := c.receipt.undo(c.old)
	d := &draft{text: f.filled(c.old), own: c.receipt.Own, untouched: untouched}
	if bare, _ := f.edit(*d, part.take); bare.text == d.text && wanted { // nothing of setup's is in it, so an earlier receipt is void
		c.receipt, d.own = &receipt{Made: !c.exists, Folders: missingFolders(c.real)}, nil
		original, untouched = c.old, true
	}
	step := part.take
	if wanted {
		step = part.put
	}
	next, err := f.edit(*d, step)
	if c.text = next.text; err != nil || next.text == d.text {
		return nil, err
	}
	if wanted {
		if c.receipt.Own = next.own; untouched {
			c.receipt.note(original, c.text)
		}
		return c, nil
	}
	if untouched {
		c.text = original
	}
	// With no receipt, as in a clone, a file that held nothing else is taken for setup's. A link stays whole.
	c.deletes = f.isBlank(c.text) && (c.receipt.Made || kept == nil && c.real == filepath.Join(workspace.Resolve(filepath.Dir(f.path)), filepath.Base(f.path)))
	return c, nil
}

func (f file) edit(d draft, step func(part, *draft) error) (draft, error) {
	for _, p := range f.parts {
		if err := step(p, &d); err != nil {
			return d, err
		}
	}
	return d, nil
}

func (f file) isBlank(text string) bool {
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), "") }
	return squeeze(f.filled(text)) == squeeze(f.blank)
}

// missingFolders lists those that must be made for a file.
func missingFolders(path string) (folders []string) {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); err == nil {
			break
		}
		folders = append(folders, dir)
	}
	return folders
}

// apply fails if the host has written the file since it was read.
func (c *change) apply() error {
	if c.adds { // first, so that no change is without its receipt
		if err := c.receipt.write(c.real); err != nil {
			return err
		}
	}
	if !c.exists {
		if err := os.MkdirAll(filepath.Dir(c.real), 0o777); err != nil {
			return err
		}
		return atomicfile.Create(c.real, strings.NewReader(c.text))
	}
	err := c.replace()
	if err == nil && c.deletes {
		err = os.Remove(c.real)
	}
	if err == nil && !c.adds {
		_ = os.Remove(receiptPath(c.real))
	}
	return err
}

func (c *change) replace() error {
	held, err := atomicfile.Lock(c.real)
	if err != nil {
		return err
	}
	defer held.Close()
	if now, err := io.ReadAll(held); err != nil || string(now) != c.old {
		return cmp.Or(err, atomicfile.ErrChanged)
	}
	return held.Replace(strings.NewReader(c.text))
}

// removeFolders removes those that setup made for these files, unless something else is in them now.
func removeFolders(changes []*change) {
	var folders []string
	for _, c := range changes {
		if folders = append(folders, c.receipt.Folders...); c.deletes && filepath.Base(filepath.Dir(c.real)) == serverName {
			folders = append(folders, filepath.Dir(c.real))
		}
	}
	slices.Sort(folders)
	for _, folder := range slices.Backward(folders) {
		_ = os.Remove(folder)
	}
}
