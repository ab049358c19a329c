package holder

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	getTermios, setTermios = unix.TCGETS, unix.TCSETS

	maxCookedLine = 4095 // the kernel drops the rest of a longer line
)

// watchOutput returns a file that is readable when the terminal has output, and a
// function to call before each wait for that.
//
// The runtime would also watch the terminal itself for room to write, which Linux
// reports anew for each byte that the program reads. A shell reads byte by byte.
func watchOutput(fd int) (file *os.File, rearm func(), err error) {
	poller, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, nil, err
	}
	if err := unix.EpollCtl(poller, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET}); err != nil {
		return nil, nil, err
	}
	events := make([]unix.EpollEvent, 1)
	file, err = pollable(poller)
	return file, func() { _, _ = unix.EpollWait(poller, events, 0) }, err
}

// readNow reads without telling the scheduler. Linux has each read wait some microseconds
// for bytes in flight, and to change threads over that doubles the cost of a flood.
func readNow(fd int, buf []byte) (int, error) {
	n, _, errno := unix.RawSyscall(unix.SYS_READ, uintptr(fd), uintptr(unsafe.Pointer(&buf[0])), uintptr(len(buf)))
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
