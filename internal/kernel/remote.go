package kernel

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/document"
	"github.com/nbkeel/nbkeel/internal/freshness/evidence"
	"github.com/nbkeel/nbkeel/internal/jupyterlab/serverdisk"
	"github.com/nbkeel/nbkeel/internal/kernel/interpreter"
	"github.com/nbkeel/nbkeel/internal/op"
)

// startRemote has a Jupyter server start a kernel that is nbkeel's alone. Of this machine's environment it gets only the defaults.
func startRemote(ctx context.Context, ref document.Ref, choice interpreter.Choice, defaults map[string]string, track bool) (*Kernel, error) {
	server, folder := choice.Server, ref.FromRoot(cmp.Or(choice.Cwd, ref.Dir()))
	if folder == ".." || strings.HasPrefix(folder, "../") {
		return nil, fault.New(fault.Usage, "a kernel on a server can work only in a folder of the workspace, and %s is outside it", choice.Cwd).
			Next("name the server's folder in its address, as in %slab/tree/project", server)
	}
	ctx, cancel := context.WithTimeout(ctx, op.Seconds(ref.Workspace.Kernel.StartSeconds))
	defer cancel()
	name, err := server.FindKernelspec(ctx, choice.Spec.Name, choice.Spec.Language)
	if err != nil {
		return nil, err
	}
	if !strings.EqualFold(name, choice.Spec.Name) {
		choice.Why = fmt.Sprintf("the server lacks that, so it is %s", name)
	}
	dir, err := folderOn(serverdisk.Disk{Server: server, Folder: folder}, choice.Cwd != "")
	if err != nil {
		return nil, err
	}
	open, err := server.StartKernel(ctx, name, strings.TrimPrefix(path.Join("/", server.Folder, folder), "/"), "cells")
	if err != nil {
		return nil, err
	}
	choice.Why += "; it works in " + dir
	k, err := visit(ctx, open, choice, ref.Workspace)
	if err != nil {
		open.Shutdown()
		return nil, err
	}
	if err = k.greet(ctx, track, setEnviron(defaults)); err == nil && len(defaults) > 0 && !k.isIPython {
		err = fault.New(fault.Usage, "on a server, only a Python kernel can be given the variables of kernel.env_file").
			Next("set them in the kernelspec there, and remove the setting from %s", workspace.SettingsFile)
	}
	if err != nil {
		k.Kill()
		return nil, explainStart(context.WithoutCancel(ctx), choice, err)
	}
	return k, nil
}

// folderOn returns where a kernel that is started for a folder works. One that the user has named must be there.
func folderOn(at serverdisk.Disk, named bool) (string, error) {
	disk := evidence.DiskOf(at, 0)
	place, _ := disk.Place()
	if wanted := path.Join(place.Root, at.Folder); named && disk.Signature(wanted) != disk.Signature(place.Root) && disk.Err() == nil {
		return "", fault.New(fault.NotFound, "%s has no folder %s for the kernel to work in", at.Server, wanted).
			Next("make it there, or correct --cwd or kernel.cwd in %s", workspace.SettingsFile)
	}
	return place.Dir, disk.Err()
}

// setEnviron returns code whose start the probe knows for nbkeel's own.
func setEnviron(variables map[string]string) string {
	if len(variables) == 0 {
		return ""
	}
	text, _ := json.Marshal(variables)
	literal, _ := json.Marshal(string(text))
	return fmt.Sprintf("# nbkeel's variables\n__import__('os').environ.update(__import__('json').loads(%s))", literal)
}
