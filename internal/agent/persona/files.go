package persona

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	acp "github.com/coder/acp-go-sdk"

	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/diff"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/approval"
)

// The names of file access in rules and in the audit log.
const (
	readTool  = "read_file"
	writeTool = "write_file"
)

const maxFile = 8 << 20

// confine returns a file's path with its links followed, if a persona may go there. Settings and stores hold
// the rules and the record of what it does, and what is written in .git gets run.
func confine(caller *op.Caller, name string, effect op.Effect) (string, error) {
	root, named := caller.Root, name
	if !filepath.IsAbs(name) {
		named = root + string(filepath.Separator) + name
	}
	path := workspace.Resolve(named)
	if !workspace.Contains(root, path) || caller.Tenant.Excludes(path) {
		return "", fault.New(fault.Refused, "%s is outside the workspace", name).Next("use a path inside %s", root)
	}
	kept := []string{workspace.SettingsFile, ".nbkeel", ".jupyter"}
	if effect != op.Read {
		kept = append(kept, ".git")
	}
	inside, _ := filepath.Rel(workspace.Resolve(root), path)
	steps := strings.Split(strings.ToLower(inside), string(filepath.Separator))
	isKept := func(k string) bool {
		return slices.Contains(steps, k) || workspace.Contains(filepath.Join(root, k), path)
	}
	if slices.ContainsFunc(kept, isKept) || workspace.Contains(statedir.Root(), path) && !workspace.Contains(statedir.Root(), root) {
		return "", fault.New(fault.Refused, "%s holds settings or records, which are kept from personas", name).Next("tell the user what you need from it")
	}
	return path, nil
}

// notNotebook refuses raw access to a notebook, which would lose others' edits and show outputs without their state.
func notNotebook(path, name string) error {
	if !strings.EqualFold(filepath.Ext(path), ".ipynb") && !strings.EqualFold(filepath.Ext(name), ".ipynb") {
		return nil
	}
	return fault.New(fault.Refused, "%s is a notebook, which is not read or written as raw text", name).
		Next(`use nbkeel's tools: notebook_read shows it, and notebook_edit changes its cells or, with action "new", makes it`)
}

// ReadText reads a plain text file of moderate size.
func ReadText(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", fault.New(fault.NotFound, "there is no file %s", path).Next("check the path")
	case err == nil && (!info.Mode().IsRegular() || info.Size() > maxFile):
		return "", fault.New(fault.Limit, "%s is not a plain file of at most %s", path, textview.Bytes(maxFile)).Next("look at it from a notebook's kernel")
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return "", fault.New(fault.IO, "%v", err).Next("check that the file can be read")
	}
	if !utf8.Valid(text) {
		return "", fault.New(fault.Usage, "%s is not UTF-8 text", path).Next("look at it from a notebook's kernel")
	}
	return string(text), nil
}

func (s *Session) locate(t *turn, name string, p *approval.Proposal) (string, error) {
	path, err := confine(&s.options.Caller, name, p.Effect)
	if err == nil {
		err = notNotebook(path, name)
	}
	if err != nil {
		return "", s.forbid(t, *p, err)
	}
	p.Paths, p.Title = []string{path}, string(p.Effect)+" "+s.options.Caller.Name(path)
	return path, nil
}

func (s *Session) readFile(ctx context.Context, t *turn, r acp.ReadTextFileRequest) (response acp.ReadTextFileResponse, err error) {
	p := approval.Proposal{Tool: readTool, Effect: op.Read}
	path, err := s.locate(t, r.Path, &p)
	if err != nil {
		return response, err
	}
	var text string
	_, err = withApproval(ctx, s.options.Caller, p, nil, func(json.RawMessage) (err error) {
		text, err = ReadText(path)
		return err
	})
	if fault.Is(err, fault.NotFound) && s.program == "gemini-cli" {
		return response, nil // it reads a file before it makes it, and gives up on any error
	}
	lines := slices.Collect(strings.Lines(secret.Redact(text)))
	if r.Line != nil {
		lines = lines[min(max(*r.Line, 1)-1, int64(len(lines))):]
	}
	if r.Limit != nil {
		lines = lines[:min(max(*r.Limit, 0), int64(len(lines)))]
	}
	return acp.ReadTextFileResponse{Content: strings.Join(lines, "")}, err
}

func (s *Session) writeFile(ctx context.Context, t *turn, r acp.WriteTextFileRequest) (response struct{}, err error) {
	p := approval.Proposal{Tool: writeTool, Effect: op.Write, Editable: true}
	path, err := s.locate(t, r.Path, &p)
	if err != nil {
		return response, err
	}
	before, err := ReadText(path)
	if err != nil && !fault.Is(err, fault.NotFound) {
		return response, err
	}
	if secret.Redact(before) != before {
		return response, s.forbid(t, p, fault.New(fault.Refused, "%s holds a credential, which a write of the redacted text would lose", r.Path).
			Next("tell the user what to change"))
	}
	write := func(edited json.RawMessage) error {
		input := struct{ Content string }{r.Content}
		_ = json.Unmarshal(edited, &input)
		return replace(path, before, input.Content)
	}
	s.mu.Lock()
	seen := t.allowed[path] == change(before, r.Content)
	delete(t.allowed, path)
	s.mu.Unlock()
	if seen {
		return response, write(nil)
	}
	name, page := s.options.Caller.Name(path), &textview.Page{}
	showChange(page, name, before, r.Content)
	p.Shown = page.String()
	p.Input, _ = json.Marshal(map[string]string{"path": name, "content": r.Content})
	_, err = withApproval(ctx, s.options.Caller, p, nil, write)
	return response, err
}

// replace writes a file, if that is still where and as it was shown.
func replace(path, before, after string) error {
	if now, _ := ReadText(path); now != before || workspace.Resolve(path) != path {
		return fault.New(fault.Conflict, "%s has changed since this was shown", path).Next("read it again, and make the change to what it holds now")
	}
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		err = atomicfile.Write(path, strings.NewReader(after))
	}
	if err != nil {
		return fault.New(fault.IO, "%v", err).Next("check that the file can be written")
	}
	return nil
}

// change identifies one change to a file.
func change(before, after string) string {
	return fmt.Sprintf("%x %x", sha256.Sum256([]byte(before)), sha256.Sum256([]byte(after)))
}

func showChange(page *textview.Page, name, before, after string) {
	page.Line("@@ %s", name)
	diff.RenderHunks(page, diff.Lines(secret.Redact(before), secret.Redact(after)))
}
