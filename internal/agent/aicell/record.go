// Package aicell answers %%ai cells. It owns the record of an answer that a notebook keeps, and the
// choice between replaying that and asking a model or a persona.
//
// The record is in the output's metadata, and not in the stamp, so JupyterLab stores it when a person runs the cell. The
// kernel asks on IOPub and is answered on the control channel, which passes through a Jupyter server.
package aicell

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/nbkeel/nbkeel/internal/agent/model"
	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/notebook"
)

const version = 1

// A Record is an answer, as the metadata of the output that shows it has it under nbkeel.ai. The fields
// are in the order in which Jupyter saves them.
type Record struct {
	Answer  string `json:"answer"`
	Model   string `json:"model"`
	Prompt  string `json:"prompt"` // its hash
	Usage   Usage  `json:"usage"`
	Version int    `json:"v"`
}

// Usage is what an answer took when it was given. What is not known is left out.
type Usage struct {
	CostUSD string `json:"cost_usd,omitempty"` // a string, as editors each write a small number in their own way
	Tokens  int    `json:"tokens,omitempty"`
}

func usageOf(u Spend) (kept Usage) {
	if !u.Uncounted {
		kept.Tokens = u.Tokens
	}
	if u.Cost != nil {
		rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.6g", *u.Cost), 64)
		kept.CostUSD = strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	return kept
}

// Records returns the answers that outputs hold. One of another version counts as none.
func Records(outputs []notebook.Output) (records []Record) {
	for _, o := range outputs {
		var r Record
		if found := rawjson.Decode(o.Metadata).Get("nbkeel", "ai"); found != nil && json.Unmarshal(found.Bytes(), &r) == nil && r.Version == version {
			records = append(records, r)
		}
	}
	return records
}

// A Question is what the kernel sends, with the prompt filled in.
type Question struct {
	Model   string `json:"model"`
	Format  string `json:"format"`
	Prompt  string `json:"prompt"`
	History []struct {
		Prompt string `json:"prompt"`
		Answer string `json:"answer"`
	} `json:"history"`
	List bool `json:"list"` // it asks only what there is to ask, of the provider in Model or of all
}

// messages returns the conversation, with no credential in it.
func (q Question) messages() (messages []model.Message) {
	for _, earlier := range q.History {
		messages = append(messages,
			model.Message{Role: model.User, Text: secret.Redact(earlier.Prompt)},
			model.Message{Role: model.Assistant, Text: secret.Redact(earlier.Answer)})
	}
	return append(messages, model.Message{Role: model.User, Text: secret.Redact(q.Prompt)})
}

// hash covers all that the notebook puts into a request.
func (q Question) hash() string {
	h := sha256.New()
	fmt.Fprintln(h, q.Format)
	for _, m := range q.messages() {
		fmt.Fprintf(h, "%d:%s", len(m.Text), m.Text)
	}
	return fmt.Sprintf("%.16x", h.Sum(nil))
}
