package lint

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/op"
)

// Input is the input of check.
type Input struct {
	Paths  []op.Path `json:"paths,omitempty" arg:"PATH" help:"notebooks and folders (default: the working folder)"`
	Ignore []string  `json:"ignore,omitempty" help:"leave out a rule, or several between commas"`
	Format string    `json:"format,omitempty" tool:"-" enum:"text,json,github" help:"how to print the findings"`
}

// Op returns the operation.
func Op() *op.Op {
	return op.Define(op.Spec{
		Name: "check", Topic: op.Checking, Effect: op.Read, Right: op.RightRead,
		Summary: "Find hidden state and other faults in notebooks, without running them",
		Help: "Silence a finding with `# nbkeel: ignore[RULE]` on its line, the cell tag " + ignoreTag + ", --ignore, or ignore under [check] in " +
			workspace.SettingsFile + ". The rules are:\n  " + strings.Join(op.Strings(rules), "\n  "),
		Examples: "nbkeel check sales.ipynb\nnbkeel check reports/ --ignore out-of-order\nnbkeel check . --format github",
	}, check)
}

func check(ctx context.Context, call *op.Call, in *Input) (*Report, error) {
	ignored := strings.Fields(strings.ReplaceAll(strings.Join(in.Ignore, " "), ",", " "))
	if err := validate(ignored, fault.Usage, "--ignore"); err != nil {
		return nil, err
	}
	paths, err := call.Notebooks(in.Paths)
	if err != nil {
		return nil, err
	}
	report := &Report{Notebooks: len(paths), Findings: []Finding{}, format: in.Format}
	for _, path := range paths {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		findings, err := file(call, path, len(paths) == 1 && slices.Contains(in.Paths, op.Path(path)))
		if err != nil {
			return nil, err
		}
		findings = slices.DeleteFunc(findings, func(f Finding) bool { return slices.Contains(ignored, string(f.Rule)) })
		report.Findings = append(report.Findings, findings...)
	}
	return report, nil
}

// file checks one notebook. That it can't be read is an error only if it alone was asked for.
func file(call *op.Call, path string, alone bool) ([]Finding, error) {
	ref, err := call.Notebook(op.Path(path))
	if err != nil {
		return nil, err
	}
	ignored := ref.Workspace.Check.Ignore
	if err := validate(ignored, fault.BadSettings, call.Name(filepath.Join(ref.Workspace.Root, workspace.SettingsFile))); err != nil {
		return nil, err
	}
	doc, err := ref.Open()
	switch {
	case err == nil:
		findings := Document(doc)
		locateInFile(doc, findings)
		return findings, nil
	case alone:
		return nil, err
	case slices.Contains(ignored, string(Unreadable)):
		return nil, nil
	}
	failure := fault.From(err)
	message := strings.TrimPrefix(failure.Message, ref.Name+": ")
	return []Finding{{Path: ref.Name, Index: -1, Rule: Unreadable, Message: message, Fix: failure.Hint, FileLine: 1}}, nil
}
