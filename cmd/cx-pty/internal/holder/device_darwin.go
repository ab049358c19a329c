package holder

import "golang.org/x/sys/unix"

const (
	getTermios, setTermios = unix.TIOCGETA, unix.TIOCSETA

	maxCookedLine = 1023 // the kernel drops the rest of a longer line
)
