package lint

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nbkeel/nbkeel/notebook"
)

// refusals has the real nbformat and nbconvert read, validate and show each notebook. It returns their errors, with "" for none.
func refusals(t *testing.T, notebooks [][]byte) (errors []string) {
	t.Helper()
	const script = `import base64, json, sys, warnings, nbconvert, nbformat
warnings.simplefilter('error', nbformat.warnings.MissingIDFieldWarning)
warnings.simplefilter('error', nbformat.warnings.DuplicateCellId)
exporter = nbconvert.HTMLExporter(template_name='basic')
def refusal(text):
    try:
        nb = nbformat.reads(base64.b64decode(text).decode(), 4)
        nbformat.validate(nb)
        exporter.from_notebook_node(nb)[0].encode()
    except Exception as e:
        return repr(e)[:200]
    return ''
print(json.dumps([refusal(text) for text in json.load(sys.stdin)]))`
	cmd := exec.Command(filepath.Join("..", "..", "..", ".tools", "lab-collaboration", "bin", "python"), "-c", script)
	input, _ := json.Marshal(notebooks)
	var said bytes.Buffer
	cmd.Stdin, cmd.Stderr, cmd.Env = bytes.NewReader(input), &said, append(os.Environ(), "JUPYTER_DATA_DIR="+t.TempDir())
	out, err := cmd.Output()
	if err = cmp.Or(err, json.Unmarshal(out, &errors)); err != nil {
		t.Fatalf("%v: run make test\n%s", err, &said)
	}
	return errors
}

func TestWhatNbconvertRefusesIsFoundAndFixed(t *testing.T) {
	one := func(more string) string { return wrap("", 5, code("a", "", more)) }
	output := func(kind, more string) string {
		return one(`, "outputs": [{"output_type": "` + kind + `"` + more + `}]`)
	}
	markdown := func(source, more string) string {
		return wrap("", 4, `{"cell_type": "markdown", "metadata": {}, "source": "`+source+`"`+more+`}`)
	}
	fixable := []string{
		`{"nbformat": 4, "nbformat_minor": 4, "cells": []}`,
		`{"nbformat": 4, "metadata": {}, "cells": []}`,
		`{"nbformat": "4", "nbformat_minor": 4, "metadata": [], "cells": []}`,
		`{"nbformat": 3, "nbformat_minor": 0, "metadata": {}, "cells": []}`,
		`{"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "name": "KEPT"}`,
		wrap(`"kernelspec": {"name": "KEPT"}`, 5),
		wrap(`"kernelspec": {}, "language_info": null`, 5),
		wrap(`"kernelspec": {"name": "a", "display_name": "A", "language": "python"}, "language_info": {"version": "KEPT"}`, 5),
		wrap(`"language_info": {"name": "python", "codemirror_mode": 3}, "authors": "KEPT"`, 5),
		wrap("", 4, `{"cell_type": "code", "source": "'KEPT'"}`),
		wrap("", 4, `{"cell_type": "raw", "metadata": ["KEPT"]}`),
		wrap("", 4, `{"cell_type": "raw", "metadata": {"format": 1, "jupyter": "KEPT"}, "source": null}`),
		wrap("", 4, code("KEPT", "", "")),
		wrap("", 5, code("a", "", ""), code("a", "", "")),
		wrap("", 5, code("a b", "", "")),
		markdown("KEPT", `, "outputs": [], "execution_count": null`),
		markdown("", `, "outputs": [{"output_type": "stream", "name": "stdout", "text": "KEPT"}]`),
		markdown("", `, "attachments": null`),
		one(`, "attachments": {"KEPT": {"image/png": ""}}`),
		one(`, "execution_count": "1"`),
		one(`, "execution_count": 1.0, "outputs": null`),
		one(`, "execution_count": "KEPT"`),
		one(`, "metadata": {"tags": ["KEPT", "KEPT", ""], "collapsed": "false", "scrolled": null, "name": ""}`),
		one(`, "metadata": {"tags": "KEPT"}`),
		one(`, "metadata": {"execution": {"KEPT": 1}, "moved_by_nbkeel": {"metadata.execution": 2}}`),
		output("stream", `, "text": "KEPT"`),
		output("stream", `, "name": "stdout", "text": "", "metadata": {"tags": ["KEPT"]}`),
		output("display_data", `, "data": {"text/plain": "KEPT"}, "transient": {}, "execution_count": 1`),
		output("execute_result", `, "data": {"text/plain": "KEPT"}`),
		output("error", `, "traceback": "KEPT"`),
	}
	unfixable := []string{
		wrap(`"kernelspec": {"display_name": "KEPT"}`, 5),
		wrap("", 4, `{"cell_type": "heading", "metadata": {}, "source": "KEPT"}`),
		wrap("", 4, `{"cell_type": "raw", "metadata": {}, "input": "KEPT"}`),
		wrap("", 4, `"KEPT"`),
		one(`, "metadata": {"tags": ["KEPT,a"]}`),
		output("display_data", `, "metadata": {}, "data": {"text/KEPT+json": {}}`),
		output("display_data", `, "metadata": {}, "data": {"application/vnd.jupyter.widget-view+json": {}}`),
		output("stream", `, "name": "stdout", "text": "KEPT \ud83d"`),
		markdown("caf\xe9", ""),
		markdown("![](attachment:KEPT.png)", `, "attachments": {"other.png": {"image/png": ""}}`),
	}
	sound := []string{
		markdown("`![](attachment:a.png)` ![](attachment:b.png) \\ud83d\\ude00 \\\\ud83d NaN", `, "attachments": {"b.png": {"image/png": ""}}`),
		wrap(`"title": 1`, 1, `{"cell_type": "raw", "metadata": {"jupyter": 1}, "source": ""}`),
	}
	all := append(append(fixable, unfixable...), sound...)
	var texts [][]byte
	for _, text := range all {
		nb, err := notebook.Parse([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		nb.Upgrade()
		nb.Repair()
		texts = append(texts, []byte(text), nb.Bytes())
	}
	refused := refusals(t, texts)
	for i, text := range all {
		fixed, offered := string(texts[2*i+1]), 0
		isFaulty, staysFaulty := i < len(fixable)+len(unfixable), i >= len(fixable) && i < len(fixable)+len(unfixable)
		before, after := schemaFindings(t, text), schemaFindings(t, fixed)
		for _, f := range before {
			offered += strings.Count(f.Fix, "nbkeel upgrade")
		}
		if (refused[2*i] != "") != isFaulty || (len(before) > 0) != isFaulty || (offered < len(before)) != staysFaulty {
			t.Errorf("%s\nis refused with %q, and has %+v", text, refused[2*i], before)
		}
		if (refused[2*i+1] != "") != staysFaulty || (len(after) > 0) != staysFaulty || strings.Contains(text, "KEPT") && !strings.Contains(fixed, "KEPT") {
			t.Errorf("%s\nbecomes %s\nwhich is refused with %q, and has %+v", text, fixed, refused[2*i+1], after)
		}
	}
}

func schemaFindings(t *testing.T, text string) (findings []Finding) {
	t.Helper()
	for _, f := range findingsIn(t, text) {
		if f.Rule == Schema {
			findings = append(findings, f)
		}
	}
	return findings
}

func TestBareNaNIsFound(t *testing.T) {
	if got := schemaFindings(t, wrap(`"a": NaN`, 5)); len(got) != 1 || !strings.Contains(got[0].Message, "not JSON") {
		t.Errorf("got %+v", got)
	}
}
