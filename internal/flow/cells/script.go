package cells

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nbkeel/nbkeel/internal/base/fault"
	"github.com/nbkeel/nbkeel/internal/base/secret"
	"github.com/nbkeel/nbkeel/internal/base/textview"
	"github.com/nbkeel/nbkeel/internal/base/workspace"
	"github.com/nbkeel/nbkeel/internal/flow"
	"github.com/nbkeel/nbkeel/internal/flow/sandbox"
	"github.com/nbkeel/nbkeel/internal/op"
)

// A script is a script cell that the settings and the machine allow.
type script struct {
	flow.ScriptConfig
	caller   op.Caller
	ws       *workspace.Workspace
	confined bool // it runs in a sandbox
}

func newScript(caller op.Caller, config flow.ScriptConfig) (*script, error) {
	ws, err := workspace.Find(caller.Dir)
	if err != nil {
		return nil, err
	}
	s := &script{config, caller, ws, true}
	s.MemoryMiB = min(cmp.Or(s.MemoryMiB, ws.Limits.ScriptMiB), 1<<30)
	if lack := sandbox.Available(); lack != nil {
		agents, err := ws.Agents()
		if err != nil {
			return nil, err
		}
		if !agents.UnsandboxedScripts {
			return nil, workspace.NoSandbox(lack)
		}
		s.confined = false
	}
	return s, nil
}

func checkScript(caller op.Caller, n *flow.Node) error {
	s, err := newScript(caller, flow.Settings[flow.ScriptConfig](n))
	if err == nil {
		_, err = s.job(context.Background())
	}
	return err
}

func runScript(ctx context.Context, caller op.Caller, task flow.Task) (flow.Outcome, error) {
	config, err := configOf[flow.ScriptConfig](task)
	if err != nil {
		return flow.Outcome{}, err
	}
	s, err := newScript(caller, config)
	if err != nil {
		return flow.Outcome{}, err
	}
	job, err := s.job(ctx)
	if err != nil {
		return flow.Outcome{}, err
	}
	if task.Earlier != nil && task.Holds(s.evidence(ctx, job)) { // before provide, which makes what is missing
		return *task.Earlier, nil
	}
	made, err := s.provide(job.Grants)
	if err != nil {
		return flow.Outcome{}, err
	}
	before, run := s.evidence(ctx, job), sandbox.Run
	if job.Stdin = task.Stdin; !s.confined {
		run = sandbox.RunUnconfined
	}
	limited, cancel := withDefaultTimeout(ctx, task, s.ws.Limits.ScriptSeconds)
	defer cancel()
	result, err := run(limited, job)
	outcome := flow.Outcome{Log: secret.Redact(strings.ToValidUTF8(string(result.Stderr), "\uFFFD")), Unread: result.Unread}
	switch {
	case err != nil:
		err = fault.New(fault.IO, "the script could not be started: %v", err).Next("check its interpreter, and the paths in read and write")
	case result.Failure == "" && result.Exceeded == "":
		outcome.Output = flow.OutputOf(result.Stdout)
		if after := s.evidence(ctx, job); sameReads(before, after) { // or else it is unknown which version it read
			outcome.Evidence = after
		}
		return outcome, nil
	case limited.Err() != nil:
		err = context.Cause(limited)
	default:
		err = s.failure(result, outcome.Log)
	}
	removeEmpty(made)
	return outcome, err
}

// withDefaultTimeout bounds a task that has no timeout of its own.
func withDefaultTimeout(ctx context.Context, task flow.Task, seconds float64) (context.Context, context.CancelFunc) {
	if task.Timeout > 0 {
		return context.WithCancel(ctx)
	}
	limit := op.Seconds(seconds)
	return context.WithTimeoutCause(ctx, limit, fault.New(fault.Limit, "it timed out after %s", limit).Next("give the cell a longer timeout"))
}

// job works out what the sandbox is to hold, and changes nothing.
func (s *script) job(ctx context.Context) (job sandbox.Job, err error) {
	job = sandbox.Job{
		Code: s.Code, Network: s.Network, Hidden: s.hidden(),
		Memory: int64(s.MemoryMiB) << 20, MaxOutput: s.ws.Limits.OutputMiB << 20,
	}
	if job.Grants, err = s.grants(); err != nil {
		return job, err
	}
	if err := s.chooseProgram(ctx, &job); err != nil {
		return job, err
	}
	for _, name := range s.Secrets {
		value, err := secret.Lookup(name, s.caller.Getenv)
		if err != nil || value == "" {
			return job, cmp.Or(err, secret.Missing(name))
		}
		job.Env = append(job.Env, name+"="+value)
	}
	job.Env = append(job.Env, "NBKEEL_FLOW_DIR="+workspace.Resolve(s.caller.Dir), "LANG=C.UTF-8", "PYTHONUTF8=1", "PYTHONDONTWRITEBYTECODE=1")
	return job, nil
}

func (s *script) failure(result sandbox.Result, log string) error {
	moreMemory := fmt.Sprintf("it may use %d MiB of memory, and as much for its own files: raise memory_mib in the cell", s.MemoryMiB)
	switch result.Exceeded {
	case sandbox.Memory:
		return fault.New(fault.Limit, "the script was stopped, as it used more than %d MiB of memory", s.MemoryMiB).Next("raise memory_mib in the cell")
	case sandbox.Processes:
		return fault.New(fault.Limit, "the script was stopped, as it had more than %d processes", sandbox.MaxProcesses).Next("start fewer at once")
	case sandbox.Output:
		return fault.New(fault.Limit, "the script was stopped, as it printed more than %d MiB", s.ws.Limits.OutputMiB).
			Next("write large data to a file that the cell's write names, or raise limits.output_mib")
	}
	lines := strings.Split(strings.TrimSpace(log), "\n")
	lines = lines[max(0, len(lines)-6):]
	for i, line := range lines {
		lines[i] = textview.Shorten(line, 300)
	}
	last := strings.Join(lines, "\n")
	mentions := func(signs ...string) bool {
		return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(strings.ToLower(last), sign) })
	}
	hint := "correct the script"
	switch {
	case mentions("memoryerror", "cannot allocate", "out of memory", "no space left"):
		hint = moreMemory
	case !s.Network && mentions("unreachable", "name resolution", "resolve host", "connect to", "service not known"):
		hint = "the sandbox has no network: grant it with network: true"
	case mentions("permission denied", "not permitted", "read-only file", "no such file", "nonexistent"):
		hint = "the sandbox has only the workspace's files that the cell's read and write name"
	}
	return fault.New(fault.IO, "%s", strings.TrimSpace("the script ended with "+result.Failure+"\n"+last)).Next("%s", hint)
}
