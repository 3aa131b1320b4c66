package kernel

import (
	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/jupyter"
)

// A stream is standard output or error of one request.
type stream struct{ request, name string }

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
		redactFields(m)
	case "update_display_data", "execute_reply", "comm_open", "comm_msg":
		redactFields(m)
	}
	return true
}

// redactFields leaves the protocol's own words alone, which a weak value might be one of.
func redactFields(m *jupyter.Message) {
	set := secret.Current()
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
	set := secret.Current()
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
