package doctor

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/rawjson"
	"github.com/nbkeel/nbkeel/internal/base/statedir"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/flow/sandbox"
	"github.com/nbkeel/nbkeel/internal/kernel"
	"github.com/nbkeel/nbkeel/internal/kernel/interpreter"
	"github.com/nbkeel/nbkeel/internal/op"
	"github.com/nbkeel/nbkeel/notebook"
)

func (v *visit) workspace(context.Context) {
	for _, dir := range []string{v.ws.Root, v.dir(), filepath.Join(v.ws.Root, ".nbkeel")} {
		if err := writable(dir); err != nil {
			v.tell(Problem, fault.New(fault.IO, "%s can't be written: %v", dir, err).
				Next("get the right to write there, or work in a copy; reading and verifying work as it is"))
			return
		}
	}
	v.room(v.ws.Root, "make room there")
}

func (v *visit) home(context.Context) {
	if _, err := statedir.Sockets(); v.fails(err) {
		return
	}
	const elsewhere = "set NBKEEL_HOME to another folder"
	if err := writable(statedir.Root()); err != nil {
		v.tell(Problem, fault.New(fault.IO, "%s can't be written: %v", statedir.Root(), err).Next(elsewhere))
		return
	}
	v.room(statedir.Root(), "make room there, or "+elsewhere)
}

// room tells how full a folder's disk is. A save needs room for a second copy of the notebook.
func (v *visit) room(dir, fix string) {
	free, known := freeBytes(dir)
	if !known {
		v.ok("%s", dir)
		return
	}
	tight := fault.New(fault.IO, "the disk of %s is nearly full: %s are free", dir, textview.Bytes(free)).Next("%s", fix)
	switch {
	case free < 50<<20:
		v.tell(Problem, tight)
	case free < 1<<30:
		v.tell(Note, tight)
	default:
		v.ok("%s, with %s free", dir, textview.Bytes(free))
	}
}

func (v *visit) kernel(ctx context.Context) {
	// Without a notebook it is the kernel that a new one in this folder would get.
	ref, _ := v.call.Notebook(cmp.Or(v.in.Notebook, op.Path(filepath.Join(v.dir(), "new.ipynb"))))
	nb := notebook.New(notebook.Kernelspec{})
	if v.in.Notebook != "" {
		doc, err := ref.Open()
		if v.fails(err) {
			return
		}
		nb = doc.Notebook
	}
	search := interpreter.Search{Flags: v.in.Flags, Ref: ref, Dir: v.call.Dir, Getenv: v.call.Getenv}
	choice, err := search.Choose(nb)
	if v.fails(err) {
		return
	}
	if choice.FromWorkspace {
		v.tell(Note, notStarted(choice))
		return
	}
	// A kernelspec's command, or Python itself, may find programs and modules in the folder that it starts in.
	empty, err := os.MkdirTemp("", "nbkeel-doctor")
	if v.fails(err) {
		return
	}
	defer os.RemoveAll(empty)
	search.Ref.Path = filepath.Join(empty, filepath.Base(ref.Path))
	k, err := kernel.Try(ctx, v.call, search, choice)
	if errors.Is(err, kernel.ErrNoIPykernel) {
		v.tell(Note, fault.New(fault.Kernel, "%s (%s) has no ipykernel, so the first run will download it into nbkeel's cache", choice, choice.Why).
			Next("with no network then, install it now: %s -m pip install ipykernel", textview.Word(choice.Python)))
		return
	}
	if v.fails(err) {
		return
	}
	defer k.Stop()
	language := strings.TrimSpace(k.Language() + " " + rawjson.Decode(k.LanguageInfo).Get("version").Text())
	v.ok("%s starts: %s (%s)", language, choice, choice.Why)
	if k.Language() == "python" && !k.HasProbe {
		v.tell(Note, fault.New(fault.Kernel, "nbkeel can't see what its cells read, so each counts as depending on all above it").
			Next("use a recent Python with a recent ipykernel"))
	}
}

func notStarted(choice interpreter.Choice) error {
	note := fault.New(fault.Refused, "cells would run in %s (%s), which was not started, as the workspace names it", choice, choice.Why)
	if choice.Python == "" {
		return note.Next("if you trust %s, run a cell to try it", choice.Spec.Dir)
	}
	return note.Next("if you trust it, try it with: nbkeel doctor --python %s", textview.Word(choice.Python))
}

func (v *visit) daemonState(ctx context.Context) {
	switch status, own, err := v.daemon.Diagnose(ctx); {
	case v.fails(err):
	case !status.Running:
		v.ok("not running; it starts when a kernel is needed")
	case own:
		v.ok("running as pid %d, with %s", status.PID, textview.Count(status.Kernels, "kernel"))
	default:
		v.tell(Note, fault.New(fault.Conflict, "the daemon is another build, nbkeel %s, and stays while it has kernels", status.Version).
			Next("nbkeel daemon stop, when you can spare the variables of its %s", textview.Count(status.Kernels, "kernel")))
	}
}

func (v *visit) sandbox(context.Context) {
	switch lack := sandbox.Available(); {
	case lack == nil && sandbox.Weakness() != "":
		v.ok("flows' scripts are confined, with less than the whole sandbox: %s; see docs/sandbox.md", sandbox.Weakness())
	case lack == nil:
		v.ok("flows' scripts are confined")
	case v.agents.UnsandboxedScripts:
		v.tell(Note, fault.New(fault.Refused, "flows' scripts run with all your rights, as there is no sandbox: %v", lack).
			Next("take unsandboxed_scripts out of the settings to refuse them"))
	default:
		v.tell(Note, workspace.NoSandbox(lack))
	}
}
