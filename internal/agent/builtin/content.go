package builtin

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	acp "github.com/coder/acp-go-sdk"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/nbkeel/nbkeel/internal/agent/model"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/textview"
)

const (
	maxPicture      = 5 << 20 * 3 / 4 // 5 MiB once encoded, which is Anthropic's limit
	maxResultTokens = 25_000
	// The history is shortened when it passes either of these.
	maxHistoryBytes    = 400_000
	maxHistoryPictures = 20
)

// content gathers text and pictures, with a note for each thing that a model can't take.
type content struct {
	texts    []string
	pictures []model.Picture
}

func (c *content) add(format string, args ...any) {
	c.texts = append(c.texts, fmt.Sprintf(format, args...))
}

func (c *content) addFile(mime string, data []byte) {
	if slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mime) && len(data) > 0 && len(data) <= maxPicture {
		c.pictures = append(c.pictures, model.Picture{MIME: mime, Data: data})
	} else {
		c.add("[%s of type %q can't be shown to you]", textview.Count(len(data), "byte"), mime)
	}
}

func (c *content) addEncoded(mime, encoded string) {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		data = nil
	}
	c.addFile(mime, data)
}

func (c *content) addResource(uri, text string) {
	c.add("<attachment uri=%q>\n%s\n</attachment>", uri, text)
}

func promptMessage(blocks []acp.ContentBlock) model.Message {
	var c content
	for _, b := range blocks {
		switch {
		case b.Text != nil:
			c.add("%s", b.Text.Text)
		case b.Image != nil:
			c.addEncoded(b.Image.MimeType, b.Image.Data)
		case b.Audio != nil:
			c.addEncoded(b.Audio.MimeType, b.Audio.Data)
		case b.ResourceLink != nil:
			c.add("[attached: %s]", b.ResourceLink.Uri)
		case b.Resource != nil:
			if r := b.Resource.Resource.TextResourceContents; r != nil {
				c.addResource(r.Uri, r.Text)
			} else if r := b.Resource.Resource.BlobResourceContents; r != nil && r.MimeType != nil {
				c.addEncoded(*r.MimeType, r.Blob)
			} else if r != nil {
				c.addEncoded("", r.Blob)
			}
		}
	}
	return model.Message{Text: strings.Join(c.texts, "\n"), Pictures: c.pictures}
}

func toolResult(result *mcp.CallToolResult) model.ToolResult {
	var c content
	for _, part := range result.Content {
		switch p := part.(type) {
		case *mcp.TextContent:
			c.add("%s", p.Text)
		case *mcp.ImageContent:
			c.addFile(p.MIMEType, p.Data)
		case *mcp.AudioContent:
			c.addFile(p.MIMEType, p.Data)
		case *mcp.ResourceLink:
			c.add("[link: %s]", p.URI)
		case *mcp.EmbeddedResource:
			if r := p.Resource; r != nil && len(r.Blob) > 0 {
				c.addFile(r.MIMEType, r.Blob)
			} else if r != nil {
				c.addResource(r.URI, r.Text)
			}
		}
	}
	if len(c.texts) == 0 && result.StructuredContent != nil {
		text, _ := json.Marshal(result.StructuredContent) // it was read from JSON
		c.add("%s", text)
	}
	text := secret.Redact(strings.Join(c.texts, "\n")) // before the cut, which could leave half a secret
	return model.ToolResult{Text: textview.Clip(text, maxResultTokens, ""), Pictures: c.pictures, IsError: result.IsError}
}

// title names a call by its tool and, if it has one, its path.
func title(call model.ToolCall) string {
	var input struct{ Path string }
	_ = json.Unmarshal(call.Input, &input) // any other input has no path
	return strings.TrimSpace(call.Name + " " + input.Path)
}

// shorten empties the oldest results of a long history. It goes down to half the limits, as each
// change costs the provider's cache. What the person and the model said stays, as do the newest results.
func shorten(history []model.Message) {
	var size, pictures int
	for _, m := range history {
		size += len(m.Text)
		for _, r := range m.ToolResults {
			size, pictures = size+len(r.Text), pictures+len(r.Pictures)
		}
	}
	if size <= maxHistoryBytes && pictures <= maxHistoryPictures {
		return
	}
	for _, m := range history[:len(history)-1] {
		for i, r := range m.ToolResults {
			if size > maxHistoryBytes/2 && len(r.Text) > 500 || pictures > maxHistoryPictures/2 && len(r.Pictures) > 0 {
				size, pictures = size-len(r.Text), pictures-len(r.Pictures)
				m.ToolResults[i].Text, m.ToolResults[i].Pictures = "[this old result is left out to save room]", nil
				model.ForgetSignedThinking(history)
			}
		}
	}
}
