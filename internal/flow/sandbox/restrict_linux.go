package sandbox

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// landlockSockets is the first version of Landlock that can keep a process from Unix sockets by their path.
const landlockSockets = 9

func landlockVersion() int {
	version, _ := ll.LandlockGetABIVersion()
	return version
}

// restrict takes from this thread, and so from what it starts, all rights that a script is not to have.
func restrict(job Job) error {
	// These stop a runaway between two looks of the supervisor, and so leave room for what is only reserved.
	reserve := uint64(job.Memory) + uint64(512+128*runtime.NumCPU())<<20 //nolint:gosec // both are positive
	lower(unix.RLIMIT_DATA, reserve)
	if job.Folder == "" { // outside a namespace it would count all of the user's threads
		lower(unix.RLIMIT_NPROC, 16*MaxProcesses)
	}
	lower(unix.RLIMIT_CORE, 0)
	var none [2]unix.CapUserData
	return errors.Join(
		restrictPaths(job),
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0),
		unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]),
		filterCalls(job),
	)
}

func lower(resource int, to uint64) {
	var limit unix.Rlimit
	if unix.Getrlimit(resource, &limit) == nil {
		_ = unix.Setrlimit(resource, &unix.Rlimit{Cur: min(limit.Cur, to), Max: min(limit.Max, to)}) // lowering can't fail
	}
}

// restrictPaths says again what the mounts say, and adds what they can't: that a pipe or socket in a
// folder that may be read is not a way out.
func restrictPaths(job Job) error {
	config := landlock.V9.BestEffort()
	if job.Folder != "" {
		rules, err := rulesBeside(job)
		return errors.Join(err, config.RestrictPaths(rules...), config.RestrictScoped())
	}
	// Version 1 can't allow moves between folders, and asking it to would turn all the rules off.
	folder := func(paths ...string) landlock.FSRule {
		if landlockVersion() == 1 {
			return landlock.RWDirs(paths...)
		}
		return landlock.RWDirs(paths...).WithRefer()
	}
	rules := []landlock.Rule{
		landlock.RODirs("/"), landlock.RWFiles(strings.Fields(devices)...).IgnoreIfMissing(),
		folder(scratch()...), folder(tempFolder).WithResolveUnix(),
	}
	for _, grant := range job.Grants {
		if info, err := os.Stat(grant.Path); grant.Write && err == nil && info.IsDir() {
			rules = append(rules, folder(grant.Path))
		} else if grant.Write {
			rules = append(rules, landlock.RWFiles(grant.Path))
		}
	}
	return errors.Join(config.RestrictPaths(rules...), config.RestrictScoped())
}

// filterCalls refuses the system calls that reach past namespaces, or hold memory that no process shows.
func filterCalls(job Job) error {
	arch, known := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !known {
		return fmt.Errorf("there is no filter of system calls for %s", runtime.GOARCH)
	}
	const number, architecture, first, second = 0, 4, firstArgument, firstArgument + 8 // offsets in seccomp_data
	const x32 = 0x40000000
	allow, deny, absent := verdict(unix.SECCOMP_RET_ALLOW), refusal(uint32(unix.EPERM)), refusal(uint32(unix.ENOSYS))
	calls := slices.Concat(load(number), when(unix.BPF_JSET, x32, absent))
	for _, call := range []uint32{
		unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_IO_URING_SETUP, unix.SYS_BPF, unix.SYS_SYSLOG,
		unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_PTRACE, unix.SYS_MEMFD_CREATE, unix.SYS_SHMGET,
		unix.SYS_UNSHARE, unix.SYS_SETNS, unix.SYS_CLONE3,
	} {
		calls = append(calls, when(unix.BPF_JEQ, call, absent)...)
	}
	families := slices.Concat(load(first), when(unix.BPF_JEQ, unix.AF_INET, allow), when(unix.BPF_JEQ, unix.AF_INET6, allow),
		when(unix.BPF_JEQ, unix.AF_NETLINK, allow))
	if job.Folder != "" {
		if calls = append(calls, callsBeside(deny, absent, allow)...); !job.Network {
			families = load(first)
		}
	}
	if landlockVersion() >= landlockSockets || job.Folder == "" && !job.Network && len(job.Grants) == 0 {
		families = append(families, when(unix.BPF_JEQ, unix.AF_UNIX, allow)...)
	} else { // one of a pair of datagram sockets could still send to any address
		calls = append(calls, when(unix.BPF_JEQ, unix.SYS_SOCKETPAIR, load(second), when(unix.BPF_JSET, unix.SOCK_DGRAM, deny), allow)...)
	}
	filter := slices.Concat(load(architecture), when(unix.BPF_JEQ, arch, calls,
		when(unix.BPF_JEQ, unix.SYS_CLONE, load(first), when(unix.BPF_JSET, unix.CLONE_NEWUSER, deny), allow),
		when(unix.BPF_JEQ, unix.SYS_SOCKET, families, deny),
		allow), absent)
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}                                           //nolint:gosec // it is short
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))) //nolint:gosec // the call takes a pointer
	if errno != 0 {
		return os.NewSyscallError("seccomp", errno)
	}
	return nil
}

const firstArgument = 16

type steps = []unix.SockFilter

func load(offset uint32) steps {
	return steps{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

func verdict(action uint32) steps { return steps{{Code: unix.BPF_RET | unix.BPF_K, K: action}} }

func refusal(errno uint32) steps { return verdict(unix.SECCOMP_RET_ERRNO | errno) }

// when takes the steps, which must end in a verdict, if what was loaded passes the test.
func when(test uint16, value uint32, then ...steps) steps {
	body := slices.Concat(then...)
	return append(steps{{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jf: uint8(len(body))}}, body...) //nolint:gosec // it is short
}
