package procs

import (
	"os"
	"slices"
	"strings"
)

// HasVariable reports whether a process was started with this NAME=VALUE.
func HasVariable(pid int, variable string) bool {
	environment, _ := os.ReadFile(procPath(pid, "environ"))
	return slices.Contains(strings.Split(string(environment), "\x00"), variable)
}
