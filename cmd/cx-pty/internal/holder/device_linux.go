package holder

import "golang.org/x/sys/unix"

const (
	getTermios, setTermios = unix.TCGETS, unix.TCSETS

	maxCookedLine = 4095 // the kernel drops the rest of a longer line
)
