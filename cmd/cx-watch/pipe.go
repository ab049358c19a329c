package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	"cx/lib/cli"
)

// closedPipe ends the tool as SIGPIPE ends the others.
const closedPipe = cli.Exit(128 + syscall.SIGPIPE)

// untilReaderLeaves returns a context that ends when out is a pipe that nobody
// reads any more. A watcher may not write for hours, and would keep its
// pipeline from ending until then.
func untilReaderLeaves(ctx context.Context, out *os.File) context.Context {
	info, err := out.Stat()
	if err != nil || info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 {
		return ctx
	}
	// A write must fail rather than kill, so that the cursors are still saved.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		pipe := []unix.PollFd{{Fd: int32(out.Fd()), Events: unix.POLLHUP}}
		_, err := unix.Poll(pipe, -1)
		for errors.Is(err, unix.EINTR) {
			_, err = unix.Poll(pipe, -1)
		}
		if pipe[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0 {
			cancel(syscall.EPIPE)
		}
	}()
	return ctx
}
