package holder

import (
	"os"
	"os/signal"
	"strconv"

	"golang.org/x/sys/unix"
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
