package chat

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	acp "github.com/coder/acp-go-sdk"

	"github.com/nbkeel/nbkeel/internal/agent/persona"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/internal/op/audit"
	"github.com/nbkeel/nbkeel/notebook"
)

// A Reference names what to attach: a file, or a cell. A cell with no file is in the chat's notebook.
type Reference struct {
	File op.Path
	Cell op.CellRef
}

// CellReference reads CELL, or NB#CELL.
func CellReference(text string) Reference {
	at := strings.LastIndexByte(text, '#')
	return Reference{File: op.Path(text[:max(at, 0)]), Cell: op.CellRef(text[at+1:])}
}

var mention = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[\s(])@(file|cell):(?:"([^"]+)"|(\S*[^\s.,;:!?)]))`)
})

func referencesIn(text string) (references []Reference) {
	for _, match := range mention().FindAllStringSubmatch(text, -1) {
		if target := match[2] + match[3]; match[1] == "cell" {
			references = append(references, CellReference(target))
		} else {
			references = append(references, Reference{File: op.Path(target)})
		}
	}
	return references
}

// An attachment has the form that a .chat file gives it, and the content for the prompt.
type attachment struct {
	Type     string         `json:"type"`
	Value    string         `json:"value"`
	MIMEType string         `json:"mimetype,omitempty"` // of a picture
	Cells    []attachedCell `json:"cells,omitempty"`

	content string
}

type attachedCell struct {
	ID   string            `json:"id"`
	Type notebook.CellType `json:"input_type"`
}

const maxPicture = 5 << 20

func (c *Chat) attach(ctx context.Context, references []Reference) (attachments []attachment, err error) {
	for _, r := range references {
		if r.File == "" && c.state.Notebook == "" {
			return nil, fault.New(fault.Usage, "this chat has no notebook to find cell %s in", r.Cell).Next("write @cell:NB#%s", r.Cell)
		}
		path, err := c.options.Person.Resolve(cmp.Or(r.File, op.Path(audit.File(c.Root, c.state.Notebook))))
		if err != nil {
			return nil, err
		}
		a, kind := attachment{Type: "file", Value: audit.Name(c.reach, string(path))}, strings.ToLower(strings.TrimPrefix(filepath.Ext(string(path)), "."))
		switch {
		case r.Cell != "" || kind == "ipynb":
			err = c.readNotebook(ctx, &a, path, r.Cell)
		case kind == "png" || kind == "jpg" || kind == "jpeg" || kind == "gif" || kind == "webp":
			a.MIMEType = "image/" + strings.Replace(kind, "jpg", "jpeg", 1)
			a.content, err = readPicture(string(path))
		default:
			a.content, err = persona.ReadText(string(path))
			a.content = textview.Clip(secret.Redact(a.content), c.ws.Limits.ResultTokens, "; the file has it all")
		}
		if err != nil {
			return nil, err
		}
		attachments = append(attachments, a)
	}
	return attachments, nil
}

// readNotebook attaches a cell or the outline as read shows it, so that each output comes with its state.
func (c *Chat) readNotebook(ctx context.Context, a *attachment, path op.Path, cell op.CellRef) error {
	arguments := map[string]any{"path": path}
	if cell != "" {
		arguments["cells"] = []op.CellRef{cell}
	}
	request, err := c.request("read", arguments)
	if err != nil {
		return err
	}
	request.Caller.Audience = textview.Tools
	answer, err := c.options.Dispatcher.Do(ctx, request)
	if err != nil {
		return err
	}
	page, err := request.Render(answer, false)
	if err != nil {
		return err
	}
	a.Type, a.content = "notebook", page.String()
	var result struct {
		Cells []struct {
			ID   string
			Type notebook.CellType
		}
	}
	if text, _ := json.Marshal(answer.Result); cell != "" && json.Unmarshal(text, &result) == nil {
		for _, read := range result.Cells {
			a.Cells = append(a.Cells, attachedCell(read))
		}
	}
	return nil
}

func readPicture(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxPicture) {
		return "", fault.New(fault.Limit, "%s is not a picture of at most %s", path, textview.Bytes(maxPicture)).Next("attach a smaller one")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return "", fault.New(fault.NotFound, "%v", err).Next("check the path")
	}
	return base64.StdEncoding.EncodeToString(data), nil
}

func (a attachment) block(pictures bool) acp.ContentBlock {
	switch {
	case a.MIMEType == "":
		return acp.TextBlock(fmt.Sprintf("<attachment path=%q>\n%s\n</attachment>\n\n", a.Value, strings.TrimRight(a.content, "\n")))
	case pictures:
		return acp.ImageBlock(a.content, a.MIMEType)
	}
	return acp.TextBlock(fmt.Sprintf("The user attached the picture %s, which can't be sent to you. Tell them so.\n\n", a.Value))
}
