package chat

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/agent/persona"
	"github.com/nbkeel/nbkeel/internal/base/atomicfile"
	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/textview"
)

const extension = ".chat"

func folder(root string) string { return filepath.Join(root, ".nbkeel", "chats") }

// A File is a chat in the format of jupyterlab-chat. What others wrote in it is kept as it is.
type File struct {
	RawMessages []json.RawMessage          `json:"messages"`
	Users       map[string]json.RawMessage `json:"users"`
	Attachments map[string]json.RawMessage `json:"attachments"`
	Metadata    map[string]json.RawMessage `json:"metadata"`

	restored bool // it has more than its file, from the backup
}

// A Message is one in a File.
type Message struct {
	Type        string   `json:"type"`
	ID          string   `json:"id"`
	Sender      string   `json:"sender"`
	Body        string   `json:"body"`
	Time        float64  `json:"time"`
	RawTime     bool     `json:"raw_time"` // unless it is false, Jupyter stamps the message anew
	Mentions    []string `json:"mentions"`
	Attachments []string `json:"attachments,omitempty"`
	Metadata    struct {
		Details *Details `json:"nbkeel,omitempty"`
	} `json:"metadata,omitzero"`
}

// Details are what nbkeel keeps with a persona's reply.
type Details struct {
	Stop     string             `json:"stop"`
	Tools    []persona.ToolCall `json:"tools,omitempty"`
	Error    string             `json:"error,omitempty"`
	Hint     string             `json:"hint,omitempty"` // the next step after the error
	Refusals []string           `json:"refusals,omitempty"`
	Notes    []string           `json:"notes,omitempty"` // from nbkeel
	Changed  bool               `json:"changed,omitempty"`
	Busy     bool               `json:"busy,omitempty"` // code of the chat's was still running at its end
	persona.Usage
}

// ending is what a reply's body has at its end, for readers that know nothing of the details.
func (d *Details) ending() string {
	switch {
	case d.Error != "":
		return "*(failed: " + textview.Shorten(d.Error, 300) + ")*"
	case d.Stop == persona.Stopped:
		return "*(stopped)*"
	}
	return ""
}

// Text is the body, less what only repeats the details.
func (m Message) Text() string {
	if m.Metadata.Details == nil {
		return m.Body
	}
	return strings.TrimSuffix(m.Body, m.Metadata.Details.ending())
}

// state is what a chat needs to go on, under metadata.nbkeel.
type state struct {
	subject
	Persona  string            `json:"persona"`
	Model    string            `json:"model,omitempty"`
	Sessions map[string]memory `json:"sessions"`
	Findings []string          `json:"findings,omitempty"` // the keys of those that have had a turn
}

// A memory is a persona's own session, and the last message that this has had.
type memory struct {
	ID   string `json:"id"`
	Seen string `json:"seen,omitempty"`
}

// Read reads a chat, with any messages that its file has lost. One that is not there yet is empty.
func Read(path string) (*File, error) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.IO, "%v", err).Next("check that the chat can be read")
	}
	exists := err == nil
	f, err := parse(path, text)
	if err == nil && exists {
		backupOf(path, f).restore(f)
	}
	return f, err
}

func parse(path string, text []byte) (*File, error) {
	f := &File{}
	if text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff"))); len(text) > 0 && string(text) != "{}" &&
		(json.Unmarshal(text, f) != nil || f.RawMessages == nil) {
		return nil, fault.New(fault.Usage, "%s is not a Jupyter chat", path).Next("fix it, or name another file")
	}
	for _, table := range []*map[string]json.RawMessage{&f.Users, &f.Attachments, &f.Metadata} {
		if *table == nil {
			*table = map[string]json.RawMessage{}
		}
	}
	return f, nil
}

// Messages returns the messages, the oldest first.
func (f *File) Messages() []Message {
	messages := make([]Message, len(f.RawMessages))
	for i, raw := range f.RawMessages {
		_ = json.Unmarshal(raw, &messages[i])
	}
	return messages
}

func (f *File) id() (id string) {
	_ = json.Unmarshal(f.Metadata["id"], &id)
	return id
}

func (f *File) state() (s state) {
	if _ = json.Unmarshal(f.Metadata["nbkeel"], &s); s.Sessions == nil {
		s.Sessions = map[string]memory{}
	}
	return s
}

func encode(value any) json.RawMessage {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value)
	return text.Bytes()
}

func newMessage(sender, body string) Message {
	return Message{Type: "msg", ID: newID(), Sender: sender, Body: secret.Redact(body), Time: float64(time.Now().UnixMilli()) / 1000, Mentions: []string{}}
}

// save adds a message to the file as that is now, since Jupyter or another chat may have it open too. It
// returns the messages that were there.
func (c *Chat) save(m Message, bot bool, attachments []attachment) (before []Message, err error) {
	err = c.write(func(f *File) {
		f.RawMessages = slices.DeleteFunc(f.RawMessages, func(raw json.RawMessage) bool { // an earlier try left it in the backup
			var other Message
			return json.Unmarshal(raw, &other) == nil && other.ID == m.ID
		})
		before = f.Messages()
		if f.Users[m.Sender] == nil {
			f.Users[m.Sender] = encode(map[string]any{
				"username": m.Sender, "name": m.Sender, "display_name": m.Sender, "initials": strings.ToUpper(string([]rune(m.Sender)[:1])), "bot": bot,
			})
		}
		m.Attachments = nil
		for _, a := range attachments {
			id := newID()
			f.Attachments[id], m.Attachments = encode(a), append(m.Attachments, id)
		}
		f.RawMessages = append(f.RawMessages, encode(m))
	})
	return before, err
}

// write changes the chat's file, or makes it.
func (c *Chat) write(change func(*File)) (err error) {
	add := func(f *File) {
		f.RawMessages = append([]json.RawMessage{}, f.RawMessages...)
		change(f)
		f.Metadata["id"], f.Metadata["nbkeel"] = encode(c.ID), encode(c.state)
	}
	if c.options.File == "" {
		_, err = c.ws.Store("chats")
	}
	for try := 0; err == nil; try++ {
		if err = update(c.Path, add); err == nil {
			if c.stopRepairs == nil {
				c.stopRepairs = keepRepaired(c.Path)
			}
			return nil
		}
		if try < 5 && (errors.Is(err, atomicfile.ErrChanged) || errors.Is(err, fs.ErrExist)) {
			err = nil
		}
	}
	return fault.New(fault.IO, "the chat can't be saved in %s: %v", c.Path, err).Next("check the file and its folder, or name another with --file")
}

func update(path string, change func(*File)) error {
	var text []byte
	write := func(content io.WriterTo) error { return atomicfile.Create(path, content) }
	locked, err := atomicfile.Lock(path)
	if err == nil {
		defer locked.Close()
		write = locked.Replace
		text, err = io.ReadAll(locked)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	exists := err == nil
	f, err := parse(path, text)
	if err != nil {
		return err
	}
	kept := &backup{AnyID: exists && f.id() == ""}
	if earlier := backupOf(path, f); exists && earlier != nil {
		kept = earlier
		kept.restore(f)
	}
	change(f)
	kept.Chat = f
	if err := kept.save(path); err != nil { // first, as JupyterLab may save at any moment after the write
		return err
	}
	return write(bytes.NewReader(encode(f)))
}
