package procs

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// HasVariable reports whether a process was started with this NAME=VALUE.
func HasVariable(pid int, variable string) bool {
	argumentsAndEnvironment, _ := unix.SysctlRaw("kern.procargs2", pid)
	return slices.Contains(strings.Split(string(argumentsAndEnvironment), "\x00"), variable)
}
