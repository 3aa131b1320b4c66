package jupyter

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nbkeel/nbkeel/notebook"
)

func FuzzWebSocketFrame(f *testing.F) {
	m := Execute{Code: "1 + 1", CellID: "c"}.Message()
	m.Buffers = [][]byte{{0, 1}}
	f.Add(pack(m))
	f.Fuzz(func(t *testing.T, frame []byte) {
		if m := unpack(frame); m != nil {
			if diff := cmp.Diff(m, unpack(pack(m))); diff != "" {
				t.Error(diff)
			}
		}
	})
}

func FuzzOnlySignedFramesAreMessages(f *testing.F) {
	f.Add([]byte(`{"msg_type":"stream"}|{}|{}|{"text":"a"}|buffer`), []byte("x"))
	f.Fuzz(func(t *testing.T, joined, added []byte) {
		z, parts := &zeromq{key: []byte("key")}, bytes.Split(joined, []byte("|"))
		if z.decode(IOPub, append([][]byte{[]byte(delimiter)}, parts...)) != nil {
			t.Error("frames with no signature passed")
		}
		if len(parts) < 4 {
			return
		}
		frames := slices.Concat([][]byte{[]byte("topic"), []byte(delimiter), z.sign(parts[:4])}, parts)
		if got, want := z.decode(IOPub, frames) != nil, json.Unmarshal(parts[0], new(Header)) == nil; got != want {
			t.Errorf("taken: %t, want %t", got, want)
		}
		if frames[6] = slices.Concat(frames[6], added); len(added) > 0 && z.decode(IOPub, frames) != nil {
			t.Error("changed content passed")
		}
	})
}

// Each line is a message's type and its content.
func FuzzAnyMessagesGiveOutputsThatCanBeSaved(f *testing.F) {
	f.Add(`stream {"name":"stdout","text":"a\rb\u001b[Ac\n"}` + "\n" + `clear_output {"wait":true}` +
		"\n" + `error {"ename":"E","evalue":"","traceback":["t"]}`)
	f.Add(`display_data {"data":{"text/plain":"a","application/json":{"n":NaN}},"transient":{"display_id":"d"}}` + "\n" +
		`update_display_data {"data":{"text/plain":["b"]},"metadata":{},"transient":{"display_id":"d"}}` + "\n" +
		`execute_reply {"execution_count":2,"payload":[{"source":"page","data":{"text/plain":"help"}}]}`)
	f.Add(`comm_open {"comm_id":"w","target_name":"jupyter.widget","data":{"state":{"_model_name":"OutputModel",` +
		`"_model_module":"@jupyter-widgets/output"},"buffer_paths":[["v",0]]}}` + "\n" +
		`comm_msg {"comm_id":"w","data":{"method":"update","state":{"msg_id":"a"}}}` + "\n" +
		`execute_result {"data":{"text/html":"<p>"},"execution_count":1}` + "\nstatus {}")
	f.Fuzz(func(t *testing.T, lines string) {
		var r Recorder
		area := &Area{Limit: 2000}
		r.Track("a", area)
		for line := range strings.Lines(strings.ToValidUTF8(lines, "?")) {
			kind, content, _ := strings.Cut(line, " ")
			r.Record(message("a", kind, content))
		}
		nb := notebook.New(notebook.Kernelspec{})
		cell, _ := nb.Insert(0, notebook.Code, "")
		if err := cell.SetOutputs(area.Outputs(), area.ExecutionCount()); err != nil {
			t.Fatal(err)
		}
		if state := r.Widgets(area.Outputs(), nil); state != nil {
			if err := nb.SetMetadata("widgets", state); err != nil {
				t.Fatal(err)
			}
		}
		again, err := notebook.Parse(nb.Bytes())
		if err != nil || len(again.Cells()[0].Outputs()) != len(area.Outputs()) {
			t.Fatalf("%v in %s", err, nb.Bytes())
		}
	})
}
