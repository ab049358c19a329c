package holder

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"cx/cmd/cx-pty/internal/terminal"
	"cx/lib/fault"
)

// device is a pseudo-terminal, and the program that leads its session.
type device struct {
	*os.File
	fd      int // of the file, which is never closed
	pid     int
	program *exec.Cmd
	writing sync.Mutex
}

// lineMode is how the kernel treats input.
type lineMode struct{ raw, echo bool }

func startProgram(launch *terminal.Launch) (*device, error) {
	master, slave, err := pty.Open()
	if err != nil {
		return nil, fault.Unreachable.Errorf("the system gives no pseudo-terminal: %w", err)
	}
	defer master.Close()
	defer slave.Close()

	// The library leaves its file blocking, and so without deadlines.
	d := &device{}
	if d.fd, err = unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0); err != nil {
		return nil, err
	}
	if err := errors.Join(unix.SetNonblock(d.fd, true), d.resize(launch.Cols, launch.Rows), d.expectUTF8()); err != nil {
		return nil, err
	}
	d.File = os.NewFile(uintptr(d.fd), master.Name())

	d.program = &exec.Cmd{
		Path: launch.Path, Args: launch.Argv, Dir: launch.Cwd, Env: environment(launch),
		Stdin: slave, Stdout: slave, Stderr: slave,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true, Setctty: true},
	}
	if err := d.program.Start(); err != nil {
		return nil, fmt.Errorf("cannot run %q: %w", launch.Argv[0], err)
	}
	d.pid = d.program.Process.Pid
	return d, nil
}

// environment drops the variables that describe the opener's terminal.
func environment(launch *terminal.Launch) []string {
	env := slices.DeleteFunc(launch.Env, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{"COLUMNS", "LINES", "TMUX", "TMUX_PANE", "STY", "TERMCAP", "TERM_PROGRAM", "TERM_SESSION_ID"}, name)
	})
	return append(env, "TERM=xterm-256color", "CX_PTY="+launch.Name, "PWD="+launch.Cwd)
}

// expectUTF8 makes Backspace erase a whole character.
func (d *device) expectUTF8() error {
	settings, err := unix.IoctlGetTermios(d.fd, getTermios)
	if err != nil {
		return err
	}
	settings.Iflag |= unix.IUTF8
	return unix.IoctlSetTermios(d.fd, setTermios, settings)
}

func (d *device) resize(cols, rows int) error {
	return unix.IoctlSetWinsize(d.fd, unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(cols), Row: uint16(rows)})
}

// foreground returns the id of the foreground process group, or 0.
func (d *device) foreground() int {
	group, _ := unix.IoctlGetInt(d.fd, unix.TIOCGPGRP)
	return int(int32(group))
}

func (d *device) mode() lineMode {
	settings, err := unix.IoctlGetTermios(d.fd, getTermios)
	if err != nil {
		return lineMode{echo: true}
	}
	return lineMode{raw: settings.Lflag&unix.ICANON == 0, echo: settings.Lflag&unix.ECHO != 0}
}

// send writes data, and gives up when ctx ends: a program need not be reading.
func (d *device) send(ctx context.Context, data []byte) (int, error) {
	d.writing.Lock()
	defer d.writing.Unlock()
	n, _ := unix.Write(d.fd, data) // nearly always takes it all; Write below reports a failure
	n = max(n, 0)
	if n == len(data) {
		return n, nil
	}
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = d.SetWriteDeadline(time.Now()) // fails only on a closed file
		close(interrupted)
	})
	more, err := d.Write(data[n:])
	if !stop() {
		<-interrupted
		_ = d.SetWriteDeadline(time.Time{})
	}
	return n + more, err
}
