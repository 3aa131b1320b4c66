package scheduler

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/nbkeel/nbkeel/internal/base/fault"
)

// Each flow has the gate ok, and the cell use shows whether an edit there has reached it.
func TestAnEditIsUsedOrRefused(t *testing.T) {
	const (
		list    = "{id: list, type: note, config: {value: [1]}}"
		plain   = "{id: ok, type: checkpoint, depends_on: [list]}"
		whole   = "{id: ok, type: checkpoint, depends_on: [list], config: {value: '{{ .cells.list }}'}}"
		derived = "{id: ok, type: checkpoint, depends_on: [list], config: {value: '{{ .cells.list[0] }}'}}"
		inner   = "{id: ok, type: checkpoint, config: {value: '{{ .cells.list }}'}}"
	)
	use := func(after, expr string) string {
		return "{id: use, type: transform, depends_on: [" + after + "], config: {expr: '" + expr + "'}}"
	}
	script := func(code string) string {
		return "{id: use, type: script, depends_on: [ok], config: {code: '" + code + "'}}"
	}
	branch := func(cells string) string {
		return "{id: if, type: condition, depends_on: [list], config: {expr: 'true', then: [" + cells + "]}}"
	}
	for name, c := range map[string]struct {
		cells []string
		used  bool
	}{
		"what it depends on":          {[]string{plain, use("ok", ".cells.list")}, true},
		"a whole output, by name":     {[]string{whole, use("ok", ".cells.list")}, true},
		"a derived value":             {[]string{derived, use("ok", ".cells.ok")}, true},
		"the source of a derived one": {[]string{derived, use("ok", ".cells.list")}, false},
		"a cell beside the gate":      {[]string{plain, use("list", ".cells.list")}, false},
		"a cell that reads nothing":   {[]string{plain, use("ok", "0")}, false},
		"a result with no config":     {[]string{derived, "{id: use, type: result, depends_on: [ok]}"}, true},
		"a branch's last cell":        {[]string{branch(inner), use("if", ".cells.if")}, true},
		"round a branch":              {[]string{branch(inner), use("if", ".cells.list")}, false},
		"not a branch's last cell":    {[]string{branch(inner + ", {id: n, type: note}"), use("if", ".cells.if")}, false},
		"through a second gate":       {[]string{derived, "{id: too, type: checkpoint, depends_on: [ok]}", use("too", ".cells.ok")}, true},
		"only a second gate":          {[]string{derived, "{id: too, type: checkpoint, depends_on: [ok]}", use("too", ".cells.list")}, false},
		"a script that names it":      {[]string{derived, script(`given["ok"] + given["list"]`)}, true},
		"a script that names another": {[]string{derived, script(`given["list"]`)}, false},
		"a script that takes all":     {[]string{derived, script("cat")}, true},
	} {
		t.Run(name, func(t *testing.T) {
			r := begin(t, "- "+list+"\n- "+strings.Join(c.cells, "\n- "), Start{}, nil).run()
			same(t, r.Gates()[0].Editable, c.used)
			if !c.used {
				_, err := r.Answer(Entry{Path: "ok", Action: Edit, Output: json.RawMessage("777")})
				same(t, fault.From(err).Code, fault.Conflict)
				return
			}
			r.answer("ok", Edit, "777").outputs()
			got, _ := r.Trace("use")
			same(t, string(got.Output) == "777" || got.Scope.Cells["ok"] == json.Number("777"), true)
		})
	}
}

func TestAnEditKeepsThePartsThatAreRead(t *testing.T) {
	for _, config := range []string{"{}", "{value: {x: '{{ .cells.x }}', y: '{{ .cells.y }}'}}"} {
		r := begin(t, `
  - {id: x, type: note, config: {value: 1}}
  - {id: y, type: note, config: {value: 2}}
  - {id: ok, type: checkpoint, depends_on: [x, y], config: `+config+`}
  - {id: use, type: transform, depends_on: [ok], config: {expr: .cells.x}}`, Start{}, nil).run()
		same(t, r.Gates()[0].ReadBy, []string{"use"})
		for _, value := range []string{`{"y":3}`, "[3]", "null"} {
			_, err := r.Answer(Entry{Path: "ok", Action: Edit, Output: json.RawMessage(value)})
			same(t, fault.From(err).Code, fault.Usage)
		}
		same(t, r.answer("ok", Edit, `{"x":3}`).output("use"), "3")
	}
}

func TestARejectionOutlastsTheResume(t *testing.T) {
	r := begin(t, "  - {id: all, type: parallel_block, config: {cells: [{id: ok, type: checkpoint}]}}", Start{}, nil).run()
	e, _ := r.Answer(Entry{Path: "ok", Action: Reject, By: "someone", Note: "too soon"})
	stopped := r.add(e).run().Report()
	same(t, []string{stopped.State(), stopped.Cells[0].State(), stopped.Cells[1].State()}, []string{"rejected", "rejected", "rejected"})
	same(t, stopped.Failure.Message, "someone rejected it at the gate ok: too soon")
	again := r.add(Entry{Kind: Resumed}).run().Report()
	same(t, []string{again.Gates[0].Rejections[0].String(), again.Cells[1].Facts()}, []string{"rejected by someone: too soon", ""})
	same(t, r.answer("ok", Approve, "").Report().Cells[1].Rejections, again.Gates[0].Rejections)
}
