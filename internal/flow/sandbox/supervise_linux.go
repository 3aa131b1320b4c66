package sandbox

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nbkeel/nbkeel/internal/base/procgroup"
)

// Supervise is the whole work of the process that Argument starts: it builds the sandbox round itself,
// starts the script and watches it.
func Supervise() int {
	runtime.LockOSThread() // the script inherits the restrictions of the thread that starts it
	stops := make(chan os.Signal, 1)
	signal.Notify(stops, unix.SIGTERM)
	line := os.NewFile(3, "line")
	var job Job
	if kind, err := unix.GetsockoptInt(3, unix.SOL_SOCKET, unix.SO_DOMAIN); err != nil || kind != unix.AF_UNIX ||
		json.NewDecoder(line).Decode(&job) != nil || job.Folder == "" && os.Getpid() != 1 {
		fmt.Fprintln(os.Stderr, Argument, "is for nbkeel's own use")
		return 2
	}
	if os.Getenv(becomeVariable) != "" {
		_, _ = io.WriteString(line, become(job))
		return 0
	}
	signal.Notify(make(chan os.Signal, 1)) // the script's signals can't end this process
	ended, start := make(chan report, 4), launch
	if job.Folder != "" {
		start = launchBeside
		defer os.RemoveAll(job.Folder)
		defer endDescendants()
		go func() { ended <- report{Result: Result{Failure: "signal: " + (<-stops).String()}} }()
	}
	go func() {
		_, _ = io.Copy(io.Discard, line)
		ended <- report{Error: "nbkeel has gone"}
	}()
	if pid, err := start(job); err != nil {
		ended <- report{Error: err.Error()}
	} else {
		go func() { ended <- report{Result: Result{Failure: reap(pid)}} }()
		go func() { ended <- report{Result: Result{Exceeded: watch(job.Memory)}} }()
	}
	_ = json.NewEncoder(line).Encode(<-ended)
	return 0
}

// launch starts the script, unless the job has no program and so only tries the sandbox.
func launch(job Job) (pid int, err error) {
	if err := errors.Join(unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC), buildView(job)); err != nil {
		return 0, err
	}
	if err := restrict(job); err != nil || job.Program == "" {
		return 0, err
	}
	pid, err = syscall.ForkExec(job.Program, []string{job.Program, filepath.Join(base, job.Name)}, &syscall.ProcAttr{
		Dir: job.start(ownFolder), Env: job.environ(ownFolder, tempFolder), Files: []uintptr{0, 1, 2}, Sys: procgroup.New(),
	})
	if err != nil {
		return 0, fmt.Errorf("%s: %w", job.Program, err)
	}
	return pid, nil
}

// reap collects the namespace's orphans until the script itself ends, and says how that failed.
func reap(script int) string {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, syscall.EINTR) || err == nil && pid != script:
		case err != nil:
			return err.Error()
		case status.Signaled():
			return "signal: " + status.Signal().String()
		case status.ExitStatus() != 0:
			return fmt.Sprint("exit status ", status.ExitStatus())
		default:
			return ""
		}
	}
}

// watch returns when the script's processes together pass a limit. It measures the memory in use, as
// numerical libraries reserve far more than they touch.
func watch(memory int64) Limit {
	for {
		time.Sleep(20 * time.Millisecond)
		var processes []string
		for _, pid := range descendants() {
			processes = append(processes, fmt.Sprint("/proc/", pid))
		}
		if len(processes) > MaxProcesses {
			return Processes
		}
		// The first count is cheap, but has the pages that forks share once for each.
		if used(processes, "status", "RssAnon:", "RssShmem:") > memory && used(processes, "smaps_rollup", "Pss_Anon:", "Pss_Shmem:") > memory {
			return Memory
		}
	}
}

// descendants lists the script's processes. Orphans among them have become this one's children.
func descendants() (found []int) {
	children := map[int][]int{}
	files, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, file := range files {
		text, _ := os.ReadFile(file)
		var state string
		var parent int
		if _, err := fmt.Sscan(string(text[bytes.LastIndexByte(text, ')')+1:]), &state, &parent); err == nil {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			children[parent] = append(children[parent], pid)
		}
	}
	found = children[os.Getpid()]
	for i := 0; i < len(found) && i < len(files); i++ {
		found = append(found, children[found[i]]...)
	}
	return found
}

// used adds up, in bytes, some rows of a file that each process has.
func used(processes []string, file string, rows ...string) (total int64) {
	for _, process := range processes {
		text, err := os.ReadFile(filepath.Join(process, file))
		if errors.Is(err, os.ErrPermission) && file != "status" { // a process can hide its maps, but not its status
			total += used([]string{process}, "status", "RssAnon:", "RssShmem:")
		}
		for _, row := range rows {
			_, rest, _ := strings.Cut(string(text), "\n"+row)
			number, _, _ := strings.Cut(rest, "kB")
			size, _ := strconv.ParseInt(strings.TrimSpace(number), 10, 64)
			total += size << 10
		}
	}
	return total
}
