package proctree

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// candidates takes all descendants for a group, as Windows has none and a virtual environment's python.exe only starts the real one.
func candidates(pid int) (found []Process, err error) {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return nil, err
	}
	defer windows.CloseHandle(snapshot) //nolint:errcheck // nothing was written
	entry := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err := windows.Process32First(snapshot, &entry); err == nil; err = windows.Process32Next(snapshot, &entry) {
		found = append(found, Process{PID: int(entry.ProcessID), Parent: int(entry.ParentProcessID), Name: windows.UTF16ToString(entry.ExeFile[:])})
	}
	for family, size := map[int]bool{pid: true}, 0; size != len(family); {
		size = len(family)
		for i, p := range found {
			if family[p.Parent] {
				family[p.PID], found[i].group = true, pid
			}
		}
	}
	return found, nil
}
