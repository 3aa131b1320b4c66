package kernel

import (
	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/jupyter"
)

// A stream is standard output or error of one request.
type stream struct{ request, name string }

// ownSecrets are the words that only one kernel redacts.
type ownSecrets struct {
	words      []secret.Value
	base, with *secret.Set // the process's set when it was last looked at, and the same with the words
}

// RedactWords has the kernel's messages lose these words too.
func (k *Kernel) RedactWords(words []secret.Value) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.own = ownSecrets{words: words}
}

// Secrets returns all that is redacted in the kernel's messages.
func (k *Kernel) Secrets() *secret.Set {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.secrets()
}

// secrets needs k.mu.
func (k *Kernel) secrets() *secret.Set {
	if now := secret.Current(); now != k.own.base || k.own.with == nil {
		k.own.base, k.own.with = now, now.WithWords(k.own.words)
	}
	return k.own.with
}

// redact takes credentials' values out of a message before anything keeps it, and reports whether
// something is left of it. The probe does so too, but only in Python, and only for the values that it
// was given. It needs k.mu.
func (k *Kernel) redact(m *jupyter.Message) bool {
	switch m.Header.Type {
	case "stream":
		return k.redactStream(m)
	case "status":
		k.release(func(s stream, _ int) bool { return s.request == m.Parent.ID })
	case "execute_input":
		k.release(func(stream, int) bool { return true })
	case "display_data", "execute_result", "error", "clear_output":
		k.release(func(_ stream, held int) bool { return held < secret.Shortest })
		redactFields(k.secrets(), m)
	case "update_display_data", "execute_reply", "comm_open", "comm_msg":
		redactFields(k.secrets(), m)
	}
	return true
}

// redactFields leaves the protocol's own words alone, which a weak value might be one of.
func redactFields(set *secret.Set, m *jupyter.Message) {
	if set == nil {
		return
	}
	var fields rawjson.Fields // encoding/json would refuse a NaN
	for name, value := range rawjson.Scan(m.Content) {
		switch string(name) {
		case "data", "metadata", "evalue", "traceback", "payload":
			value = set.RedactJSON(value)
		}
		fields = append(fields, rawjson.Field{Name: string(name), Value: rawjson.Verbatim(value)})
	}
	if len(fields) > 0 {
		m.Content = rawjson.Style{}.Encode(fields, 0).Bytes()
	}
}

func (k *Kernel) redactStream(m *jupyter.Message) bool {
	set := k.secrets()
	if set == nil {
		return true
	}
	content := rawjson.Decode(m.Content)
	key, chunk := stream{m.Parent.ID, content.Get("name").Text()}, content.Get("text").Text()
	// So little is hardly a value's start, and other output must not overtake it.
	k.release(func(s stream, held int) bool { return s != key && held > 0 && held < secret.Shortest })
	if k.streams == nil {
		k.streams = map[stream]*secret.Redactor{}
	}
	if k.streams[key] == nil {
		k.streams[key] = &secret.Redactor{}
	}
	k.streams[key].Set = set
	text := k.streams[key].Write(chunk)
	if text != chunk {
		m.Content = key.message(text).Content
	}
	return text != "" || chunk == ""
}

// release ends the streams that are chosen, and records what they held back. It needs k.mu.
func (k *Kernel) release(chosen func(s stream, held int) bool) {
	for s, redactor := range k.streams {
		if !chosen(s, redactor.Held()) {
			continue
		}
		delete(k.streams, s)
		if text := redactor.Flush(); text != "" {
			k.recorder.Record(s.message(text))
		}
	}
}

func (s stream) message(text string) *jupyter.Message {
	m := jupyter.NewMessage(jupyter.IOPub, "stream", map[string]any{"name": s.name, "text": text})
	m.Parent.ID = s.request
	return m
}
