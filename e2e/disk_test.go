//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// A disk is a small file system in memory that only one test, and what that starts, can see.
type disk struct {
	p   *project
	dir string
}

// disks mounts one on each folder. The test's goroutine keeps its thread, which has the mounts and ends with it.
func (p *project) disks(dirs ...string) (disks []disk) {
	runtime.LockOSThread()
	if err := syscall.Unshare(syscall.CLONE_NEWNS); err != nil {
		p.t.Skipf("mounting a disk needs privileges: %v", err)
	}
	check(p.t, syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""))
	for _, dir := range dirs {
		check(p.t, syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=4m,mode=700"))
		disks = append(disks, disk{p, dir})
	}
	p.t.Cleanup(func() {
		p.run(0, "daemon", "stop", "--yes")
		for _, dir := range dirs {
			check(p.t, syscall.Unmount(dir, syscall.MNT_DETACH))
		}
	})
	return disks
}

func (d disk) fill() {
	if os.WriteFile(filepath.Join(d.dir, ".filler"), make([]byte, 5<<20), 0o600) == nil {
		d.p.t.Fatal(d.dir, "is not the small disk")
	}
}

func (d disk) free() { check(d.p.t, os.Remove(filepath.Join(d.dir, ".filler"))) }

func (d disk) readOnly(is bool) {
	flags := map[bool]uintptr{true: syscall.MS_RDONLY}[is]
	eventually(d.p.t, "nothing is being written", func() bool { return syscall.Mount("", d.dir, "", syscall.MS_REMOUNT|syscall.MS_BIND|flags, "") == nil })
}

// temporary gives the project a temporary folder of its own, with a path that is short enough for sockets.
func (p *project) temporary() string {
	dir, err := os.MkdirTemp("/tmp", "nbt")
	check(p.t, err)
	p.t.Cleanup(func() { _ = os.RemoveAll(dir) })
	p.setenv("TMPDIR=" + dir)
	return dir
}

func copyNamedIn(t testing.TB, text string) string {
	t.Helper()
	path := regexp.MustCompile(`/\S+rescued/\S+\.ipynb`).FindString(text)
	if path == "" {
		t.Fatalf("no copy is named in:\n%s", text)
	}
	return path
}

func TestFullDiskLosesNoEditAndNoOutput(t *testing.T) {
	p := newProject(t)
	folder := p.disks(p.dir)[0]
	p.notebook("a.ipynb", "print('first')", "print('second')")
	before, agent := p.read("a.ipynb"), p.connect()
	folder.fill()
	contains(t, p.run(2, "edit", "a.ipynb", "c0", "--source", "1").output(), "the disk is full", "free some space")
	contains(t, agent.fails("notebook_edit", arguments{"path": "a.ipynb", "cell_id": "c0", "new_source": "1"}).text, "the disk is full")
	contains(t, p.run(2, "new", "b.ipynb").output(), "the disk is full")
	copied := copyNamedIn(t, agent.fails("cells_run", arguments{"path": "a.ipynb", "cells": []string{"c0"}}).text)
	equal(t, p.printed(copied, 0), "first\n")
	equal(t, p.read("a.ipynb"), before)
	litter, _ := filepath.Glob(p.path("*"))
	equal(t, litter, []string{p.path(".filler"), p.path("a.ipynb")})

	folder.free()
	eventually(t, "the output is saved, and its copy goes", func() bool { return p.printed("a.ipynb", 0) == "first\n" && !p.exists(copied) })

	folder.fill()
	copied = copyNamedIn(t, p.run(2, "run", "a.ipynb", "c1").output())
	contains(t, p.run(0, "daemon", "stop").output(), copied)
	equal(t, p.printed(copied, 0)+p.printed(copied, 1), "first\nsecond\n")
	equal(t, p.json(0, "status", copied).at("cells").each("state"), []string{"fresh", "fresh"})
}

func TestOutputsThatFitNowhereHoldTheirKernel(t *testing.T) {
	p := newProject(t)
	disks := p.disks(p.dir, p.home, p.temporary())
	p.notebook("a.ipynb", "print('costly')")
	p.eval("a.ipynb", "1")
	for _, d := range disks {
		d.fill()
	}
	contains(t, p.run(2, "run", "a.ipynb").output(), "outputs are not saved")
	for _, args := range []string{"kernel stop a.ipynb", "kernel restart a.ipynb", "daemon stop", "run a.ipynb"} {
		contains(t, p.run(3, strings.Fields(args)...).output(), "only in memory", "--yes")
	}
	disks[0].free()
	p.run(0, "kernel", "stop", "a.ipynb")
	equal(t, p.printed("a.ipynb", 0), "costly\n")
}

func TestFullHomeCostsOnlyTheHistory(t *testing.T) {
	p := newProject(t)
	home := p.disks(p.home)[0]
	p.setenv("IPYTHONDIR="+p.path("ipython"), "TMPDIR="+t.TempDir())
	p.notebook("a.ipynb", "print(0)")
	agent := p.connect()
	agent.ok("notebook_read", arguments{"path": "a.ipynb"})
	home.fill()
	for _, source := range []string{"print(1)", "print(2)"} {
		contains(t, agent.ok("notebook_edit", arguments{"path": "a.ipynb", "cell_id": "c0", "new_source": source}).text,
			"can't be undone", "make room in "+p.home)
	}
	contains(t, p.run(0, "run", "a.ipynb").output(), "can't be undone")
	equal(t, p.printed("a.ipynb", 0), "2\n")
	p.write("f.anb", "name: f\ncells: [{id: a, type: result, config: {text: done}}]")
	contains(t, p.run(2, "flow", "run", "f.anb").output(), "disk has room")

	home.free()
	p.run(0, "edit", "a.ipynb", "c0", "--source", "print(3)")
	lacks(t, p.run(0, "undo", "a.ipynb").output(), "warning")
	p.stored("a.ipynb").is("cells.0.source", "print(2)")
	p.run(0, "log", "--verify")
	p.run(0, "flow", "run", "f.anb")
}

func TestFlowKeepsATaskThatEndsOnAFullDisk(t *testing.T) {
	p := newProject(t)
	p.temporary()
	home := p.disks(p.home)[0]
	p.notebook("a.ipynb", "1")
	p.write(".git", "")
	code := hold("task") + "print(file=open('turns', 'a'), flush=True); print('costly' * 1000)"
	p.write("f.anb", "name: f\ncells: [{id: a, type: tool_call, config: {tool: eval, arguments: {path: a.ipynb, code: "+strconv.Quote(code)+"}}}]")
	client := p.start("flow", "run", "f.anb")
	p.await("task")
	home.fill()
	p.release("task")
	said := client.wait(2).output()
	contains(t, said, "disk has room", "flow resume")
	home.free()
	contains(t, p.json(0, "flow", "resume", regexp.MustCompile(`run_\w+`).FindString(said)).is("status", "completed").text("cells.0.output"), "costlycostly")
	equal(t, p.read("turns"), "\n")
}

func TestReadOnlyFolder(t *testing.T) {
	p := newProject(t)
	folder := p.disks(p.dir)[0]
	p.notebook("a.ipynb", hold("cell")+"print('done')")
	client := p.start("run", "a.ipynb")
	p.await("cell")
	released := filepath.Join(p.home, "released")
	check(t, os.Symlink(released, p.path("cell.released")))
	folder.readOnly(true)
	p.write(released, "")
	equal(t, p.printed(copyNamedIn(t, client.wait(2).output()), 0), "done\n")
	folder.readOnly(false)
	eventually(t, "the output is saved", func() bool { return p.printed("a.ipynb", 0) == "done\n" })

	p.notebook("b.ipynb", "print(1)")
	folder.readOnly(true)
	for _, args := range []string{"edit b.ipynb c0 --source 2", "run b.ipynb", "new c.ipynb"} {
		said := p.run(2, strings.Fields(args)...).output()
		contains(t, said, "its folder is read-only", "work on a copy")
		lacks(t, said, "the cells ran")
	}
	contains(t, p.connect().fails("cells_run", arguments{"path": "b.ipynb"}).text, "its folder is read-only")
	for _, args := range []string{"read b.ipynb", "status b.ipynb", "verify b.ipynb", "run b.ipynb -o " + filepath.Join(p.home, "out.ipynb")} {
		p.run(0, strings.Fields(args)...)
	}
}

func TestReadOnlyHomeLeavesFilesEditable(t *testing.T) {
	p := newProject(t)
	p.disks(p.home)[0].readOnly(true)
	p.setenv("IPYTHONDIR="+p.path("ipython"), "TMPDIR="+t.TempDir())
	p.notebook("a.ipynb", "print(1)")
	contains(t, p.run(0, "edit", "a.ipynb", "c0", "--source", "print(2)").output(), "can't be undone",
		"as they were before are in", "not in the audit log", "NBKEEL_HOME")
	p.json(0, "status", "a.ipynb").is("cells.0.state", "unrun")
	contains(t, p.run(2, "run", "a.ipynb").output(), "read-only", "NBKEEL_HOME")
	p.run(0, "verify", "a.ipynb", "--cold", "--write")
	equal(t, p.printed("a.ipynb", 0), "2\n")
}

func TestDoctorSeesAFullOrReadOnlyDisk(t *testing.T) {
	p := newProject(t)
	p.setenv("NBKEEL_PYTHON=none", "HOME="+p.home)
	folder := p.disks(p.dir)[0]
	contains(t, p.findings(1, "problem"), "workspace: the disk of "+p.dir+" is nearly full")
	folder.readOnly(true)
	contains(t, p.findings(1, "problem"), "workspace: "+p.dir+" can't be written")
}

func TestOutputsOfANotebookThatGoesDuringItsRunAreKept(t *testing.T) {
	p := newProject(t)
	p.notebook("a.ipynb", "import os; os.remove('a.ipynb'); print('costly')")
	copied := copyNamedIn(t, p.run(2, "run", "a.ipynb").output())
	p.run(0, "daemon", "stop")
	equal(t, p.printed(copied, 0), "costly\n")
	equal(t, p.exists("a.ipynb"), false)
}

func TestFullDiskCostsTheStoreOnlyTime(t *testing.T) {
	p := newProject(t).withStore()
	store := filepath.Join(p.home, "values")
	p.disks(store)
	p.write("nbkeel.toml", "cache.min_seconds = 0")
	p.notebook("a.ipynb", "x = [1]", "1")
	for i, room := range []string{"size=4m", "size=3g,nr_inodes=2"} { // under the floor, and then with room for the pickle alone
		check(t, syscall.Mount("", store, "", syscall.MS_REMOUNT, room))
		p.run(0, "run", "a.ipynb")
		p.stopAndUpdate("c1", fmt.Sprint("print(x, ", i, ")")).is("loaded", "")
		equal(t, p.printed("a.ipynb", 1), fmt.Sprint("[1] ", i, "\n"))
		equal(t, len(p.pickles()), 0)
	}
}
