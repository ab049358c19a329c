package holder

import (
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"cx/cmd/cx-pty/internal/terminal"
)

// disinherit sheds what the opener passed on by accident.
func disinherit() {
	// A signal that the opener ignores, as a background job does Ctrl-C, would be
	// ignored in the terminal too. One that we catch starts out as the default there.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGPIPE, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU)

	// A pipe or a lock that we kept would never end for those who wait for it.
	// Whatever Go has opened is marked close-on-exec.
	// Only names are read: on macOS, looking at an entry can fail and end the listing.
	folder, err := os.Open("/dev/fd")
	if err != nil {
		return
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(0)
	for _, name := range names {
		fd, _ := strconv.Atoi(name)
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > unix.Stderr && err == nil && flags&unix.FD_CLOEXEC == 0 {
			unix.Close(fd)
		}
	}
}

// startProgram starts the leader of a new session on a terminal, and returns its id.
func startProgram(launch *terminal.Launch, tty uintptr) (int, error) {
	return syscall.ForkExec(launch.Path, launch.Argv, &syscall.ProcAttr{
		Dir: launch.Cwd, Env: environment(launch), Files: []uintptr{tty, tty, tty},
		Sys: &syscall.SysProcAttr{Setsid: true, Setctty: true},
	})
}

// environment drops the variables that describe the opener's terminal.
func environment(launch *terminal.Launch) []string {
	inherited := slices.DeleteFunc(launch.Env, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{"COLUMNS", "LINES", "TMUX", "TMUX_PANE", "STY", "TERMCAP", "TERM_PROGRAM", "TERM_SESSION_ID"}, name)
	})
	ours := []string{"TERM=xterm-256color", "PWD=" + launch.Cwd}
	all := exec.Cmd{Env: slices.Concat(inherited, ours, launch.Override, []string{terminal.NameVariable + "=" + launch.Name})}
	return all.Environ() // the last value of each
}

// awaitExit waits for a child. It waits on a signal, since a system call that blocks
// would stall the holder's one processor for up to 20 ms.
func awaitExit(pid int) (status unix.WaitStatus) {
	changed := make(chan os.Signal, 1)
	signal.Notify(changed, unix.SIGCHLD)
	defer signal.Stop(changed)
	for {
		if ended, _ := unix.Wait4(pid, &status, unix.WNOHANG, nil); ended == pid { // fails only for a stranger
			return status
		}
		<-changed
	}
}
