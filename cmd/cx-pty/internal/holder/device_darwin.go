package holder

import (
	"os"

	"golang.org/x/sys/unix"
)

const (
	getTermios, setTermios = unix.TIOCGETA, unix.TIOCSETA

	maxCookedLine = 1023 // the kernel drops the rest of a longer line
)

// watchOutput returns a file that is readable when the terminal has output, and a
// function to call before each wait for that.
func watchOutput(fd int) (file *os.File, rearm func(), err error) {
	file, err = pollable(fd)
	return file, func() {}, err
}

func readNow(fd int, buf []byte) (int, error) { return unix.Read(fd, buf) }
