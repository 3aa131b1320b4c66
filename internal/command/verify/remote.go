package verify

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/command/flows"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/op"
)

// A remote verify is a flow with no cell round the others, as a loop's output would be all the reports at once.

// onWorkers has the workers verify the notebooks, each in its own copy of the workspace.
func onWorkers(ctx context.Context, call *op.Call, in *Input, workers *flows.Service, paths []string, results []Notebook) error {
	if err := in.checkRemote(call); err != nil {
		return err
	}
	settle := func(i int, n Notebook) {
		n.Path = call.Name(paths[i])
		n.account.Path, n.account.Verdict = paths[i], string(n.Verdict)
		if results[i] = n; len(paths) > 1 {
			call.Progress(n.progress())
		}
	}
	batch := flows.Batch{Tool: "verify", AtOnce: in.Jobs}
	var sent []int
	for i, path := range paths {
		order, err := in.orderFor(call, path)
		if err != nil {
			settle(i, notRun(fault.From(err)))
			continue
		}
		sent, batch.Calls = append(sent, i), append(batch.Calls, flows.BatchCall{Name: string(order.Path), Input: order})
	}
	batch.Ended = func(i int, result json.RawMessage, failure *fault.Error) {
		if failure != nil {
			settle(sent[i], notRun(failure))
		} else {
			settle(sent[i], unpack(result))
		}
	}
	cause, err := workers.RunBatch(ctx, call, batch)
	for _, i := range sent {
		if err == nil && results[i].Verdict == "" {
			settle(i, notRun(cause))
		}
	}
	return err
}

func notRun(cause *fault.Error) Notebook {
	n := Notebook{Verdict: Failed, Cells: []Cell{}, Reused: []string{}, Error: cause}
	if cause != nil && cause.Code == fault.Interrupted {
		n.Verdict, n.Error, n.Warnings = Incomplete, nil, []string{"it was interrupted"}
	}
	return n
}

func (in *Input) checkRemote(call *op.Call) error {
	switch {
	case in.Write || in.Fix:
		return fault.New(fault.Usage, "--write and --fix don't go with --remote, as a worker would change its own copy and not yours").
			Next("verify remotely without them, and then give them here for the notebooks that need it")
	case in.Warm || in.Trust:
		return fault.New(fault.Usage, "--warm and --trust don't go with --remote, as workers keep no checkpoints").Next("leave them out")
	}
	for _, name := range secret.Names(strings.Join(slices.Concat(in.Documents, in.Parameters, in.Strings), "\n")) {
		if call.Getenv(secret.OverridePrefix+name) != "" {
			call.Warn(fmt.Sprintf("the value of %[1]s stays on this machine, and workers use their own credential of that name; "+
				"on each: nbkeel secret set %[1]s", name))
		}
	}
	return nil
}

// orderFor makes the input with which a worker verifies one notebook.
func (in *Input) orderFor(call *op.Call, path string) (*Input, error) {
	root := call.Workspace("")
	inside, _ := filepath.Rel(root, path)
	if !filepath.IsLocal(inside) {
		return nil, fault.New(fault.Usage, "%s is outside the workspace %s, and workers have only that", path, root).
			Next("run the command from inside its own workspace")
	}
	doc, err := call.Open(op.Path(path))
	if err != nil {
		return nil, err
	}
	from, _ := filepath.Rel(root, call.Dir)
	return &Input{
		Path: op.Path(filepath.ToSlash(inside)), From: op.Path(filepath.ToSlash(from)), Sum: sumOf(doc), Contents: in.HTML != "",
		Cold: true, Live: in.Live, Timeout: in.Timeout, Lax: in.Lax, NoPictures: in.NoPictures, Yes: in.Yes,
		Sanitize: in.Sanitize, parameterFlags: in.parameterFlags, kernelFlags: in.kernelFlags,
	}, nil
}

// sumOf hashes what a report says of a notebook, and not the file, whose line ends may differ between checkouts.
func sumOf(doc *document.Document) string {
	sum := sha256.New()
	for _, c := range doc.Cells() {
		_, _ = fmt.Fprintf(sum, "%q ", c.ID())
	}
	_, _ = fmt.Fprintf(sum, "%s %q %q", doc.ResultSum(), doc.Kernelspec().Name, doc.Language())
	return fmt.Sprintf("%.16x", sum.Sum(nil))
}
