package document

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/document/history"
	"github.com/nbkeel/nbkeel/internal/document/notary"
	"github.com/nbkeel/nbkeel/notebook"
)

// A trustRecord is what nbkeel remembers of the saves that it has signed.
type trustRecord struct {
	// Outputs has digests of the rich outputs that a trusted version held, the newest last. An undo may bring
	// these back, and no others: the undo history also has outputs from before the notebook was trusted.
	Outputs []string `json:"outputs"`
	// Passing has the signatures that Action's last two saves added. A long run saves many times, and
	// Jupyter's database is bounded, so each takes the place of one that the file has left behind.
	Action  string    `json:"action"`
	Passing [2]string `json:"passing"`
}

const (
	trustNote      = "trust"
	trustedOutputs = 2000
)

// askTrust begins to find out whether Jupyter trusts the text that was read, which takes as long as all the rest of an edit.
func (d *Document) askTrust() {
	getenv, text := d.Getenv, d.storedText()
	d.wasTrusted = sync.OnceValue(func() bool {
		if getenv == nil {
			return false
		}
		n := notary.Open(getenv)
		if n == nil {
			return false
		}
		defer n.Close()
		return n.Trusts(n.Signature(text))
	})
	go d.wasTrusted()
}

// keepTrust has Jupyter trust the text that is about to be saved, if it trusted the text that was read
// and every rich output comes from that, from a trusted version before it or from a run here.
func (d *Document) keepTrust(undoLog *history.Log) {
	if d.wasTrusted == nil {
		d.askTrust()
	}
	if !d.wasTrusted() {
		return
	}
	n := notary.Open(d.Getenv)
	if n == nil {
		return
	}
	defer n.Close()
	var record trustRecord
	_ = json.Unmarshal(undoLog.Note(trustNote), &record)
	if !d.vouchForOutputs(n, &record) {
		return
	}
	if record.Action != d.Action.ID || d.Action.ID == "" {
		record.Action, record.Passing = d.Action.ID, [2]string{}
	}
	if signature := n.Signature(d.writtenText()); !n.Trusts(signature) {
		if err := n.Add(signature, record.Passing[0]); err != nil {
			d.warn(fmt.Sprintf("Jupyter will no longer trust %s, as its database of signatures can't be written: %v\n  to trust it again: jupyter trust %s",
				d.Name, err, textview.Word(d.Name)))
		}
		record.Passing = [2]string{record.Passing[1], signature}
	} else {
		record.Passing = [2]string{}
	}
	text, _ := json.Marshal(record)
	undoLog.SetNote(trustNote, text)
}

// vouchForOutputs reports whether all the rich outputs of the changed cells can be trusted, and adds them to the record.
func (d *Document) vouchForOutputs(n *notary.Notary, record *trustRecord) bool {
	remember := func(digests []string) {
		record.Outputs = append(slices.DeleteFunc(record.Outputs, func(digest string) bool { return slices.Contains(digests, digest) }), digests...)
	}
	for _, c := range d.baseline.cells {
		if c.Touched() || c.Index() < 0 {
			remember(richDigests(n, rawjson.Raw(c.Original()).Peek("outputs")))
		}
	}
	for _, c := range d.Cells() {
		if !c.Touched() {
			continue
		}
		digests := richDigests(n, c.Field("outputs"))
		if _, ran := d.running[c]; !ran && slices.ContainsFunc(digests, func(digest string) bool { return !slices.Contains(record.Outputs, digest) }) {
			return false
		}
		remember(digests)
	}
	record.Outputs = record.Outputs[max(len(record.Outputs)-trustedOutputs, 0):]
	return true
}

// richDigests has a digest for each output that is neither a stream nor an error, which Jupyter shows as text.
func richDigests(n *notary.Notary, outputs []byte) (digests []string) {
	for _, output := range rawjson.Scan(outputs) {
		if kind := notebook.OutputType(rawjson.Text(rawjson.Raw(output).Peek("output_type"))); kind != notebook.Stream && kind != notebook.Error {
			digests = append(digests, n.Digest(output)[:32])
		}
	}
	return digests
}
