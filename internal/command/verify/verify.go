// Package verify owns "restart and run all": it runs notebooks in clean kernels of their own, and
// compares what comes out with what is stored.
package verify

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/command/flows"
	"github.com/nbkeel/nbkeel/internal/command/htmlreport"
	"github.com/nbkeel/nbkeel/internal/kernel/interpreter"
	"github.com/nbkeel/nbkeel/internal/kernel/params"
	"github.com/nbkeel/nbkeel/internal/kernel/session"
	"github.com/nbkeel/nbkeel/internal/op"
)

// Aliases, so that both can be embedded.
type (
	kernelFlags    = interpreter.Flags
	parameterFlags = params.Flags
)

// Input is the input of verify.
type Input struct {
	Paths      []op.Path   `json:"paths,omitempty" arg:"PATH" help:"notebooks and folders" tool:"or several"`
	Path       op.Path     `json:"path,omitempty" flag:"-" help:"one notebook or folder"`
	Write      bool        `json:"write,omitempty" help:"store the clean run's outputs, if it reaches the end"`
	Fix        bool        `json:"fix,omitempty" help:"bring back a deleted definition, or move a cell above its use, and keep that if a clean run then passes" tool:"bring back deleted definitions and reorder cells, if it then passes"`
	Cold       bool        `json:"cold,omitempty" help:"reuse no checkpoint of an earlier verify; the default in CI and in pre-commit" tool:"reuse nothing from an earlier verify"`
	Warm       bool        `json:"warm,omitempty" tool:"-" help:"reuse checkpoints even in CI or in pre-commit"`
	Trust      bool        `json:"trust,omitempty" help:"also reuse cells whose inputs can't be seen: the network, a database, a subprocess, chance" tool:"also reuse cells whose inputs can't be seen"`
	Live       bool        `json:"live,omitempty" help:"have %%ai cells ask their models again, which may cost money" tool:"%%ai cells ask again, at a cost"`
	Lax        bool        `json:"lax,omitempty" tool:"-" help:"compare only the cells marked NBVAL_CHECK_OUTPUT; the others only have to run"`
	NoPictures bool        `json:"no_pictures,omitempty" tool:"-" help:"leave PNG and JPEG pictures out of the comparison, as nbval does"`
	Sanitize   string      `json:"sanitize,omitempty" file:"sanitize-with" tool:"-" help:"nbval's regex: and replace: lines, which are applied to outputs before they are compared"`
	Yes        bool        `json:"yes,omitempty" short:"y" tool:"-" help:"agree to install the packages that a notebook declares in a PEP 723 block"`
	Jobs       int         `json:"jobs,omitempty" short:"j" tool:"-" help:"notebooks to run at once (default: one for each processor, up to 4; with --remote, all that the workers take)"`
	Timeout    op.Duration `json:"timeout,omitempty" help:"fail a cell that takes longer, such as 30 (seconds) or 5m"`
	JUnit      op.Path     `json:"junit,omitempty" tool:"-" help:"also write the report to this file, as JUnit XML"`
	HTML       op.Path     `json:"html,omitempty" tool:"-" help:"also write the report to this .html file, with stored and new outputs side by side"`
	Remote     bool        `json:"remote,omitempty" tool:"-" help:"spread the notebooks over the workers of the cluster, or of the server in NBKEEL_URL"`
	parameterFlags
	kernelFlags

	// A remote verify sets these in its order to a worker.
	Sum      string  `json:"sum,omitempty" flag:"-" tool:"-" help:"the hash that the notebook must have"`
	From     op.Path `json:"from,omitempty" flag:"-" tool:"-" help:"the folder from which the report names files"`
	Contents bool    `json:"contents,omitempty" flag:"-" tool:"-" help:"also send each cell's code and outputs, for an HTML report"`
}

// NeedsDaemon reports whether the run is to leave checkpoints, which only the daemon can keep.
func (in *Input) NeedsDaemon(caller *op.Caller) bool {
	automated := func(name string) bool {
		return !slices.Contains([]string{"", "0", "false"}, strings.ToLower(caller.Getenv(name)))
	}
	return !in.Cold && !in.Remote && (in.Warm || in.Trust || !automated("CI") && !automated("PRE_COMMIT"))
}

// Op returns the operation, which keeps checkpoints on the cache.
func Op(runCache *session.RunCache, workers *flows.Service) *op.Op {
	return op.Define(op.Spec{
		Name: "verify", Topic: op.Checking, Effect: op.Execute, Place: op.Daemon, Right: op.RightExecute, InHistory: true,
		Summary: "Run notebooks from the top in a clean kernel, and compare the outputs",
		Help: "The notebook's lasting kernel is left alone, and so is the file unless it is to be written. " +
			"Addresses, timings, temporary paths and warnings don't count as differences. " +
			"It goes on from the last checkpoint of the verify before, as far as the cells and all that they read are unchanged.",
		Examples: "nbkeel verify sales.ipynb\nnbkeel verify reports/ -j 4 --junit report.xml\nnbkeel verify sales.ipynb --html report.html\n" +
			"nbkeel verify sales.ipynb --write\nnbkeel verify sales.ipynb --fix\nnbkeel verify reports/ --remote",
	}, func(ctx context.Context, call *op.Call, in *Input) (*Report, error) {
		switch {
		case in.Sum != "":
			return fillOrder(ctx, call, in), nil
		case in.NeedsDaemon(&call.Caller):
			return verify(ctx, call, in, runCache, nil)
		}
		return verify(ctx, call, in, nil, workers)
	})
}

func verify(ctx context.Context, call *op.Call, in *Input, runCache *session.RunCache, workers *flows.Service) (*Report, error) {
	paths, err := in.notebooks(call)
	if err = cmp.Or(htmlreport.Check(call, in.HTML), err); err != nil {
		return nil, err
	}
	report := &Report{Notebooks: make([]Notebook, len(paths))}
	if !in.Remote {
		runHere(ctx, call, in, runCache, paths, report.Notebooks)
	} else if err := onWorkers(ctx, call, in, workers, paths, report.Notebooks); err != nil {
		return nil, err
	}
	if in.JUnit != "" {
		if err := report.writeJUnit(string(in.JUnit)); err != nil {
			return nil, fault.New(fault.IO, "can't write the JUnit report: %v", err).Next("name a file in a folder that you can write to")
		}
	}
	if in.HTML != "" {
		if err := htmlreport.Write(call, in.HTML, report.html(secret.Current())); err != nil {
			return nil, err
		}
	}
	if only := report.Notebooks[0]; len(paths) == 1 && only.Error != nil && len(only.Cells) == 0 {
		return nil, only.Error
	}
	return report, nil
}

func runHere(ctx context.Context, call *op.Call, in *Input, runCache *session.RunCache, paths []string, results []Notebook) {
	places := make(chan struct{}, cmp.Or(in.Jobs, min(runtime.GOMAXPROCS(0), 4)))
	var all sync.WaitGroup
	for i, path := range paths {
		places <- struct{}{}
		all.Go(func() {
			defer func() { <-places }()
			t := verification{call: call, in: in, result: &results[i], runCache: runCache, alone: len(paths) == 1}
			t.run(ctx, op.Path(path))
			if !t.alone {
				call.Progress(t.result.progress())
			}
		})
	}
	all.Wait()
}

func (in *Input) notebooks(call *op.Call) ([]string, error) {
	if in.Path != "" {
		in.Paths = append(in.Paths, in.Path)
	}
	switch {
	case len(in.Paths) == 0:
		return nil, fault.New(fault.Usage, "verify needs a path").Next("name a notebook, or a folder such as .")
	case in.Remote && in.Cwd != "":
		return nil, fault.New(fault.Usage, "--cwd names a folder on this machine, and the workers have their own").Next("set kernel.cwd in the settings")
	case in.Jobs < 0:
		return nil, fault.New(fault.Usage, "can't run %d notebooks at once", in.Jobs).Next("give a number from 1")
	}
	paths, err := call.Notebooks(in.Paths)
	if err == nil && len(paths) == 0 {
		err = fault.New(fault.NotFound, "there is no notebook under %s", call.Name(string(in.Paths[0]))).Next("check the path; hidden folders are left out")
	}
	return paths, err
}
