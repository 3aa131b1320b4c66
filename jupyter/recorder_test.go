package jupyter

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/notebook"
)

func message(parent, msgType, content string) *Message {
	m := &Message{Channel: IOPub, Header: Header{Type: msgType}, Parent: Header{ID: parent}, Content: []byte(content)}
	if strings.HasSuffix(msgType, "_reply") {
		m.Channel = Shell
	}
	return m
}

func stream(name, text string) *Message {
	return message("a", "stream", string(compact(map[string]any{"name": name, "text": text})))
}

func display(parent, msgType, id, text string) *Message {
	return message(parent, msgType, fmt.Sprintf(`{"data":{"text/plain":%q},"transient":{"display_id":%q}}`, text, id))
}

func comm(msgType, id, data string) *Message {
	return message("a", msgType, fmt.Sprintf(`{"comm_id":%q,"target_name":"jupyter.widget","data":%s}`, id, data))
}

// record plays messages to a recorder that sends request "a" to the area.
func record(area *Area, script ...*Message) (r *Recorder, sent []*Message) {
	r = &Recorder{}
	r.Track("a", area)
	r.Track("b", &Area{})
	for _, m := range script {
		sent = append(sent, r.Record(m)...)
	}
	return r, sent
}

func shown(area *Area) (list []string) {
	for _, o := range area.Outputs() {
		list = append(list, o.Name+":"+o.Text+o.Data.Text("text/plain")+o.ErrorName)
	}
	return list
}

func TestRecorder(t *testing.T) {
	out := func(text string) *Message { return stream("stdout", text) }
	wait := message("a", "clear_output", `{"wait":true}`)
	for _, test := range []struct {
		name   string
		script []*Message
		want   []string
	}{
		{"adjacent streams merge", []*Message{out("a"), out("b"), stream("stderr", "c"), out("d")}, []string{"stdout:ab", "stderr:c", "stdout:d"}},
		{"overwriting", []*Message{out("10%"), out("\r"), out("99%\r"), out("\nab"), out("\bc")}, []string{"stdout:99%\r\nac"}},
		{"line ends", []*Message{out("a\r\n\rb\nc\r"), out("d"), out("\n")}, []string{"stdout:a\r\nb\nd\n"}},
		{"clear", []*Message{out("a"), message("a", "clear_output", `{}`)}, nil},
		{"clear waits", []*Message{out("a"), wait}, []string{"stdout:a"}},
		{"clear acts once", []*Message{out("a"), wait, out("b"), out("c")}, []string{"stdout:bc"}},
		{"update from another cell", []*Message{display("a", "display_data", "d", "1"), display("a", "display_data", "d", "2"),
			display("b", "update_display_data", "d", "3")}, []string{":3", ":3"}},
		{"update never appends", []*Message{display("a", "update_display_data", "d", "1")}, nil},
		{"page", []*Message{message("a", "execute_reply", `{"payload":[{"source":"page","data":{"text/plain":"doc"}},{"source":"ask_exit"}]}`)},
			[]string{":doc"}},
		{"error", []*Message{message("a", "error", `{"ename":"E"}`)}, []string{":E"}},
		{"foreign and faulty", []*Message{display("z", "display_data", "d", "1"), message("a", "stream", `[`), message("a", "comm_msg", `7`)}, nil},
	} {
		area := &Area{}
		record(area, test.script...)
		if diff := cmp.Diff(test.want, shown(area)); diff != "" {
			t.Errorf("%s:\n%s", test.name, diff)
		}
	}
}

func TestForget(t *testing.T) {
	area := &Area{}
	r, _ := record(area, message("a", "execute_input", `{"execution_count":4}`), display("a", "display_data", "d", "1"))
	version := area.Version()
	r.Forget("a")
	r.Record(display("a", "display_data", "d", "2"))
	if area.Version() != version || area.ExecutionCount() != 4 || !slices.Equal(shown(area), []string{":1"}) {
		t.Errorf("got %q with count %d", shown(area), area.ExecutionCount())
	}
}

func TestOutputWidgetCaptures(t *testing.T) {
	area := &Area{}
	_, sent := record(area,
		comm("comm_open", "w", `{"state":{"_model_name":"OutputModel","outputs":[],"msg_id":""}}`),
		comm("comm_msg", "w", `{"state":{"msg_id":"a"}}`), stream("stdout", "in"),
		comm("comm_msg", "w", `{"state":{"msg_id":""}}`), stream("stdout", "out"),
		message("a", "status", `{}`), message("a", "status", `{}`))
	if !slices.Equal(shown(area), []string{"stdout:out"}) || len(sent) != 1 || !strings.Contains(string(sent[0].Content), `"text":"in"`) {
		t.Errorf("the cell has %q, and the kernel was sent %v", shown(area), sent)
	}
}

func TestWidgetState(t *testing.T) {
	picture := comm("comm_open", "image", `{"state":{"gone":[{}]},"buffer_paths":[["value"],["gone",0,"b"]]}`)
	picture.Buffers = [][]byte{[]byte("abc"), []byte("x")}
	r, _ := record(&Area{}, picture,
		comm("comm_msg", "image", `{"state":{"gone":[]}}`),
		comm("comm_open", "box", `{"state":{"n":1,"children":["IPY_MODEL_image","IPY_MODEL_box","IPY_MODEL_closed"]}}`),
		comm("comm_msg", "box", `{"method":"update","state":{"n":NaN}}`),
		comm("comm_msg", "box", `{"method":"echo_update","state":{"n":3}}`),
		comm("comm_open", "unshown", `{}`), comm("comm_open", "closed", `{}`), comm("comm_close", "closed", `{}`))
	stored := []byte(`{"` + WidgetState + `":{"state":{"earlier":{},"orphan":{}}}}`)
	views := []notebook.Output{
		{Data: notebook.Bundle{WidgetView: []byte(`{"model_id":"box"}`)}}, {Data: notebook.Bundle{WidgetView: []byte(`{"model_id":"earlier"}`)}},
	}
	state := rawjson.Decode(r.Widgets(views, stored)).Get(WidgetState, "state")
	got := []any{
		slices.Sorted(maps.Keys(state.Map())), string(state.Get("box", "state", "n").Bytes()),
		string(state.Get("image", "buffers").Bytes()), string(r.Widgets(nil, stored)),
	}
	want := []any{[]string{"box", "earlier", "image"}, "NaN", `[{"data":"YWJj","encoding":"base64","path":["value"]}]`, ""}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestLimitCutsTheMiddleAndLosesNothing(t *testing.T) {
	for _, chunk := range []string{"é", "a line\n", strings.Repeat("é", 3000)} {
		var all, spilled string
		area := &Area{Limit: 2000, Spill: func(o notebook.Output) string { spilled += o.Text; return "spool" }}
		for i := 0; len(all) < 20_000; i++ {
			text := fmt.Sprint(i, chunk)
			all += text
			if area.Add(notebook.Output{Type: notebook.Stream, Name: "stdout", Text: text}); sizeOf(area.entries) > area.Limit {
				t.Fatalf("it holds %d bytes", sizeOf(area.entries))
			}
		}
		o := area.Outputs()
		notice := fmt.Sprintf("[nbkeel cut %d bytes of output here, to keep within the limit of 2000; see spool]\n", len(spilled))
		if len(o) != 3 || o[0].Text+spilled+o[2].Text != all || o[1].Text != notice || area.Cut() != len(spilled) || min(len(o[0].Text), len(o[2].Text)) < 400 {
			t.Errorf("chunks of %d bytes: got %.200q", len(chunk), shown(area))
		}
	}
}

func TestLimitBoundsDisplays(t *testing.T) {
	small, big := display("a", "display_data", "", "x"), strings.Repeat("x", 5000)
	first, grow := display("a", "display_data", "d", "x"), display("a", "update_display_data", "d", big)
	for name, script := range map[string][]*Message{
		"many":              slices.Repeat([]*Message{small}, 500),
		"one huge":          {small, display("a", "display_data", "", big)},
		"grown":             {first, grow},
		"grown after a cut": {first, stream("stdout", big), grow},
	} {
		area := &Area{Limit: 2000}
		record(area, script...)
		if notices := strings.Count(fmt.Sprint(shown(area)), "nbkeel cut"); sizeOf(area.entries) > area.Limit || notices != 1 {
			t.Errorf("%s: %d bytes and %d notices", name, sizeOf(area.entries), notices)
		}
	}
}

func TestOneHugeMessageIsKeptOrSpilledWhole(t *testing.T) {
	text, spilled := strings.Repeat("a€", 3<<19), ""
	a := Area{Limit: 2 << 20, Spill: func(o notebook.Output) string {
		spilled += o.Text
		return ""
	}}
	a.Add(notebook.Output{Type: notebook.Stream, Name: "stdout", Text: text})
	kept := a.Outputs()
	if len(kept) != 3 || kept[0].Text+spilled+kept[2].Text != text || a.Cut() != len(spilled) || len(text)-a.Cut() > a.Limit {
		t.Errorf("%d outputs are kept, and %d bytes cut", len(kept), a.Cut())
	}
}
