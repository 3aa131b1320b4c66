package chat

import (
	"bytes"
	"strings"
	"testing"

	"github.com/nbkeel/nbkeel/internal/base/fault"
)

func TestAChatMayHaveAByteOrderMark(t *testing.T) {
	f, err := parse("a.chat", []byte("\ufeff{\r\n\"messages\": [{\"body\": \"hi\"}]}\r\n"))
	if err != nil || f.Messages()[0].Text() != "hi" {
		t.Errorf("got %+v, %v", f, err)
	}
}

func FuzzAChatKeepsItsMessages(f *testing.F) {
	f.Add([]byte(`{"messages": [{"id": "1", "sender": "a", "body": "see @file:a.py @cell:b.ipynb#c", "time": 1.5, "other": [1],
		"metadata": {"nbkeel": {"stop": "stopped", "error": "e"}}}, null], "users": null, "metadata": {"id": "x", ` +
		`"nbkeel": {"sessions": {"p": {"id": "s"}}}}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		file, err := parse("a.chat", text)
		if err != nil {
			if !fault.Is(err, fault.Usage) {
				t.Fatal(err)
			}
			return
		}
		for _, m := range file.Messages() {
			if referencesIn(m.Text()); !strings.HasPrefix(m.Body, m.Text()) {
				t.Errorf("%q is not the start of %q", m.Text(), m.Body)
			}
		}
		file.RawMessages = append(file.RawMessages, encode(Message{}))
		again, err := parse("a.chat", encode(file))
		if err != nil || again.id() != file.id() || !bytes.Equal(encode(again.state()), encode(file.state())) {
			t.Fatalf("%v in %s", err, encode(file))
		}
		if !bytes.Equal(encode(file.Messages()), encode(again.Messages())) {
			t.Errorf("the messages changed in %s", encode(file))
		}
	})
}
