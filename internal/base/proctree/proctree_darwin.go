package proctree

import "golang.org/x/sys/unix"

func candidates(int) (found []Process, err error) {
	const zombie = 5 // SZOMB in sys/proc.h
	all, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	for _, p := range all {
		found = append(found, Process{
			PID: int(p.Proc.P_pid), Parent: int(p.Eproc.Ppid), Name: unix.ByteSliceToString(p.Proc.P_comm[:]),
			Ended: p.Proc.P_stat == zombie, group: int(p.Eproc.Pgid),
		})
	}
	return found, err
}
