package jupyter

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

const hasIPC = false

// startGroup hands down two handles, as Jupyter does where there are no signals: an event that
// interrupts the kernel, and this process, whose end it watches for.
func startGroup(cmd *exec.Cmd) (interrupt func(*os.Process) error, err error) {
	parent, err := windows.OpenProcess(windows.SYNCHRONIZE, true, windows.GetCurrentProcessId())
	if err != nil {
		return nil, err
	}
	defer func() { _ = windows.CloseHandle(parent) }()
	inherited := &windows.SecurityAttributes{InheritHandle: 1}
	inherited.Length = uint32(unsafe.Sizeof(*inherited))
	event, err := windows.CreateEvent(inherited, 0, 0, nil)
	if err != nil {
		return nil, err
	}
	// The event is closed only once nobody can set it, as its number may then go to another handle.
	runtime.AddCleanup(cmd, func(event windows.Handle) { _ = windows.CloseHandle(event) }, event)

	cmd.Env = append(cmd.Env, fmt.Sprintf("JPY_PARENT_PID=%d", parent), fmt.Sprintf("JPY_INTERRUPT_EVENT=%d", event))
	cmd.SysProcAttr = &syscall.SysProcAttr{
		CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP, HideWindow: true,
		AdditionalInheritedHandles: []syscall.Handle{syscall.Handle(parent), syscall.Handle(event)},
	}
	return func(*os.Process) error {
		defer runtime.KeepAlive(cmd)
		return windows.SetEvent(event)
	}, cmd.Start()
}

func signalName(*os.ProcessState) string { return "" }
