package flows

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/op"
)

// A flowFile is an .anb file, with its text as it was read. The zero value is none.
type flowFile struct {
	path op.Path
	text string
}

// loadFile is load for an operation that may write the file, which is none for an ID or for text that came with the call.
func (r *Ref) loadFile(call *op.Call, remote bool) (file flowFile, err error) {
	name, given := r.Flow, r.Source
	if err = r.load(call, remote); err == nil && r.Source != given {
		file.text = r.Source
		file.path, err = call.Resolve(op.Path(name))
	}
	return file, err
}

// fileOf returns a stored flow's file, or none if it can't be read here, as when it is a client's.
func (at *backendCall) fileOf(f found) (file flowFile) {
	path, err := at.call.Resolve(op.Path(at.absolute(f.File)))
	if f.File == "" || err != nil {
		return file
	}
	if file.text, err = readSource(at.call, path); err == nil && !isANB(path) { // whoever stores a flow may give it any file's name
		_, err = at.parse("", file.text)
	}
	if err != nil {
		return flowFile{}
	}
	return flowFile{path, file.text}
}

func isANB(path op.Path) bool {
	return strings.EqualFold(filepath.Ext(workspace.Resolve(string(path))), ".anb")
}

// current turns the ID of a flow that has a file into that file, which may have changed since it was stored.
func (at *backendCall) current(ctx context.Context, r Ref) (Ref, flowFile, error) {
	if r.Source != "" {
		return r, flowFile{}, nil
	}
	f, err := at.find(ctx, r)
	if err != nil {
		return r, flowFile{}, err
	}
	file := at.fileOf(f)
	if file.path != "" {
		r = Ref{Flow: at.call.Name(string(file.path)), Source: file.text}
	}
	return r, file, nil
}

// besideItsFile notes of a stored flow that its file now holds another, which nobody has reviewed.
func (at *backendCall) besideItsFile(f found) found {
	if file := at.fileOf(f); file.path != "" {
		if now, err := at.parse("", file.text); err != nil || hashOf(now.Flow) != hashOf(f.graph.Flow) {
			f.FileChanged = true
			f.Outdate()
		}
	}
	return f
}

// replace gives the file another text with the line ends that it had, unless it has changed since it was read.
func (f flowFile) replace(call *op.Call, text string) error {
	name := call.Name(string(f.path))
	if strings.Contains(f.text, "\r\n") {
		text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", "\r\n")
	}
	locked, err := atomicfile.Lock(workspace.Resolve(string(f.path)))
	if err == nil {
		defer locked.Close()
		if now, _ := readSource(call, f.path); now == f.text {
			err = locked.Replace(strings.NewReader(text))
		} else {
			err = atomicfile.ErrChanged
		}
	}
	if errors.Is(err, atomicfile.ErrChanged) {
		return fault.New(fault.Conflict, "%s has changed since it was read", name).Next("read it again")
	} else if err != nil {
		return fault.New(fault.IO, "%s can't be written: %v", name, err).Next("check its permissions, and that the disk has room")
	}
	return nil
}

// backUp writes the text that was read into a new file beside it, and returns that file's name.
func (f flowFile) backUp(call *op.Call) (string, error) {
	for n := 1; ; n++ {
		path := fmt.Sprintf("%s.%d.bak", f.path, n)
		if err := atomicfile.Create(path, strings.NewReader(f.text)); err == nil {
			return call.Name(path), nil
		} else if !errors.Is(err, fs.ErrExist) {
			return "", fault.New(fault.IO, "%s can't be written: %v", call.Name(path), err).Next("check the folder's permissions, and that the disk has room")
		}
	}
}
