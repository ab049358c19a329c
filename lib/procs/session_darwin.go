package procs

import (
	"time"

	"golang.org/x/sys/unix"
)

func allPIDs() ([]int, error) {
	table, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	var pids []int
	for _, process := range table {
		if process.Proc.P_pid > 0 { // to most calls, 0 means the caller
			pids = append(pids, int(process.Proc.P_pid))
		}
	}
	return pids, err
}

// Argv returns the arguments of a process, or nil if it has gone. Of another
// user's process, only the name is known.
func Argv(pid int) []string {
	raw, _ := unix.SysctlRaw("kern.procargs2", pid)
	if args := parseProcArgs(raw); len(args) > 0 {
		return args
	}
	if process, err := unix.SysctlKinfoProc("kern.proc.pid", pid); err == nil {
		return []string{unix.ByteSliceToString(process.Proc.P_comm[:])}
	}
	return nil
}

// CPUTime reports that a process's processor time is unknown: asking takes cgo.
func CPUTime(int) (time.Duration, bool) { return 0, false }

func isZombie(pid int) bool {
	const zombie = 5 // SZOMB
	process, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err != nil || process.Proc.P_stat == zombie
}
