package model

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
)

func FuzzStream(f *testing.F) {
	f.Add(": c\r\n\r\ndata: " +
		`{"choices":[{"delta":{"content":"a","tool_calls":[{"index":0,"id":"t","function":{"name":"n","arguments":"{\"x\":1}"},"extra_content":{}}]}}]}` +
		"\r\n\r\ndata: [DONE]")
	f.Add("event: e\ndata:" + `{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"t","name":"a","input":{}}}` + "\n\ndata: " +
		`{"type":"content_block_delta","index":1,"delta":{"text":"a","partial_json":"{\"x\""}}` + "\n\ndata: " + `{"type":"message_stop"}` + "\n\n")
	f.Fuzz(func(t *testing.T, body string) {
		for _, wire := range []format{openAI{}, anthropic{}} {
			read := func(from io.Reader) (Reply, string) {
				told := ""
				d := wire.decoder(func(text string) { told += text })
				if readEvents(&http.Response{Body: io.NopCloser(from)}, d.take) == nil {
					t.Fatal("the stream has no end")
				}
				reply, _ := d.reply()
				return reply, told
			}
			reply, told := read(strings.NewReader(body))
			if slowly, _ := read(iotest.OneByteReader(strings.NewReader(body))); reply.Text != told ||
				slowly.Text != told || len(slowly.ToolCalls) != len(reply.ToolCalls) {
				t.Errorf("%T told %q, and gave %q, or byte by byte %q", wire, told, reply.Text, slowly.Text)
			}
			if _, err := json.Marshal(wire.encode(&Model{}, Request{MaxTokens: 1, Messages: []Message{reply.Message()}})); err != nil {
				t.Errorf("%T can't send its reply back: %v", wire, err)
			}
		}
	})
}
