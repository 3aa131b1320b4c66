// Package audit keeps each workspace's record of who did what, with the decision, the result and the cost.
//
// An audit log is a folder in nbkeel's home. trail.jsonl has a line for each record, and each holds the
// hash of the one before. The file head says where the chain ends, so that a cut shows too.
//
// A call is logged where it is handled, so a job that nobody waits for is logged too. Records are never rewritten: readers map
// a name and a time to a renamed notebook's present name.
package audit

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
)

const version = 1

// maxText bounds each text of a record. The undo history and the chat's file have the whole.
const maxText = 32 << 10

// The values of Op that are not the name of an operation or of an outside tool.
const (
	Prompt = "prompt" // begins a chat's turn: Who is the persona, By the person, and Text what they wrote
	Reply  = "reply"  // ends it, with the model's tokens and cost
)

// The values of Result that the audit log's readers know.
const (
	OK      = "ok"
	Failed  = "failed"
	Refused = "refused"
	Waiting = "waiting"
	Started = "started" // an execution has begun; a later record with the same Action has its end
)

// Denied is the Decision on a call that a person or a rule refused. Error has the reason.
const Denied = "denied"

// A Record is one thing that was done or asked for. Add sets Version, Seq, Time, Torn, Lost, Prev and Hash.
type Record struct {
	Version int       `json:"v"`
	Seq     int       `json:"seq"` // from 1
	Time    time.Time `json:"time"`

	Who    string   `json:"who"`
	Person bool     `json:"person,omitempty"` // Who is no agent
	Token  string   `json:"token,omitempty"`  // the name on the token with which an agent called a server
	Chat   string   `json:"chat,omitempty"`
	Op     string   `json:"op"`
	Effect string   `json:"effect,omitempty"` // read, write, execute or outside
	Action string   `json:"action,omitempty"` // its ID in the notebook's undo history
	Job    string   `json:"job,omitempty"`    // the daemon's, where an execution has Started
	Paths  []string `json:"paths,omitempty"`  // Add makes those inside the workspace relative to its root
	Then   []string `json:"then,omitempty"`   // never stored: Paths as they are stored, where a reader has put present names in their place
	Text   string   `json:"text,omitempty"`

	Decision string `json:"decision,omitempty"` // default, rule, grant, approved, edited or denied
	By       string `json:"by,omitempty"`       // the person who decided
	Approval string `json:"approval,omitempty"`

	Result   string    `json:"result,omitempty"`
	Error    string    `json:"error,omitempty"`
	Cells    []Cell    `json:"cells,omitempty"`   // those that ran
	Outside  []string  `json:"outside,omitempty"` // what the code did beyond the kernel
	Verdicts []Verdict `json:"verdicts,omitempty"`
	Settles  int       `json:"settles,omitempty"` // the last Seq of the turn that a review kept or undid
	Tokens   int       `json:"tokens,omitempty"`
	Cost     *float64  `json:"cost,omitempty"` // in US dollars; nil beside Tokens is unknown

	Torn bool   `json:"torn,omitempty"` // the line above was left unfinished by a crash
	Lost bool   `json:"lost,omitempty"` // it begins a chain, though the workspace had one before
	Prev string `json:"prev"`
	Hash string `json:"hash,omitempty"` // of the line up to the comma before this field
}

// A Cell is one that ran.
type Cell struct {
	ID    string `json:"id"`
	Code  string `json:"code,omitempty"` // if it failed, now or the time before
	Error string `json:"error,omitempty"`
}

// A Verdict is what verify said of a notebook.
type Verdict struct {
	Path    string `json:"path"`
	Verdict string `json:"verdict"`
	Sum     string `json:"sum,omitempty"` // of the code and outputs that it holds for
	Failed  *Cell  `json:"failed,omitempty"`
}

// Name returns a file's name in a workspace's records.
func Name(root, path string) string {
	if !filepath.IsAbs(path) {
		return filepath.ToSlash(path)
	}
	path = workspace.Resolve(path)
	if rel, err := filepath.Rel(workspace.Resolve(root), path); err == nil && filepath.IsLocal(rel) {
		return filepath.ToSlash(rel)
	}
	return path
}

// File is the inverse of Name.
func File(root, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(root, filepath.FromSlash(name))
}

// rename changes the names of the record's files, and leaves the slices that it shares as they are.
func (r *Record) rename(to func(name string) string) {
	then := r.Paths
	r.Paths, r.Verdicts, r.Then = slices.Clone(then), slices.Clone(r.Verdicts), nil
	for i, name := range then {
		if r.Paths[i] = to(name); r.Paths[i] != name {
			r.Then = then
		}
	}
	for i, v := range r.Verdicts {
		r.Verdicts[i].Path = to(v.Path)
	}
}

// tidy makes a record fit to keep, and leaves the caller's slices as they are.
func (r *Record) tidy(root string) {
	r.Paths, r.Cells, r.Outside, r.Verdicts = slices.Clone(r.Paths), slices.Clone(r.Cells), slices.Clone(r.Outside), slices.Clone(r.Verdicts)
	texts := []*string{&r.Who, &r.Op, &r.Text, &r.By, &r.Result, &r.Error}
	for i := range r.Paths {
		r.Paths[i], texts = Name(root, r.Paths[i]), append(texts, &r.Paths[i])
	}
	for i := range r.Verdicts {
		r.Verdicts[i].Path, texts = Name(root, r.Verdicts[i].Path), append(texts, &r.Verdicts[i].Path)
		if failed := r.Verdicts[i].Failed; failed != nil {
			r.Verdicts[i].Failed = new(*failed)
			texts = append(texts, &r.Verdicts[i].Failed.Code, &r.Verdicts[i].Failed.Error)
		}
	}
	for i := range r.Cells {
		texts = append(texts, &r.Cells[i].Code, &r.Cells[i].Error)
	}
	for i := range r.Outside {
		texts = append(texts, &r.Outside[i])
	}
	secrets := secret.Current()
	for _, text := range texts {
		if *text != "" {
			*text = clip(secrets.Redact(*text)) // in this order, or half a secret would stay
		}
	}
}

func clip(text string) string {
	if len(text) <= maxText {
		return text
	}
	return strings.ToValidUTF8(fmt.Sprintf("%s\n[%d bytes left out]\n%s", text[:maxText/2], len(text)-maxText, text[len(text)-maxText/2:]), "")
}

const hashField = `,"hash":"`

// seal sets the record's hash and returns its line.
func (r *Record) seal() ([]byte, error) {
	r.Hash = ""
	text, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	text = text[:len(text)-1]
	r.Hash = fmt.Sprintf("%x", sha256.Sum256(text))
	return append(text, hashField+r.Hash+"\"}\n"...), nil
}

// sealed reports whether a line, without its newline, ends in the hash of the rest.
func sealed(line []byte) bool {
	at := bytes.LastIndex(line, []byte(hashField))
	return at >= 0 && string(line[at:]) == fmt.Sprintf(`%s%x"}`, hashField, sha256.Sum256(line[:at]))
}

func parse(line []byte) (r Record, ok bool) {
	err := json.Unmarshal(line, &r)
	return r, err == nil && r.Seq > 0
}
