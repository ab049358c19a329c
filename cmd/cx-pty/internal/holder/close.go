package holder

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"cx/cmd/cx-pty/internal/terminal"
	"cx/lib/procs"
)

// hangUpGrace is how long a process has to save its work.
const hangUpGrace = 2 * time.Second

// close ends the terminal's processes and removes its folder. After a success
// the lock stays held, so that no second close removes a successor's folder.
func (h *holder) close() error {
	h.closing.Lock()
	h.endSession()
	t, err := terminal.Named(h.home, h.name)
	if err == nil {
		err = terminal.Remove(t.Dir)
	}
	if err != nil {
		h.closing.Unlock()
	}
	return err
}

// endSession hangs up on the terminal's session, and kills what stays. A process
// that made a session of its own, such as a daemon or the holder of another
// terminal, has left this one and is spared.
func (h *holder) endSession() {
	left := h.signalSession(unix.SIGHUP, unix.SIGCONT)
	start := time.Now()
	for pause := time.Millisecond; left > 0 && time.Since(start) < 2*hangUpGrace; pause = min(2*pause, 50*time.Millisecond) {
		time.Sleep(pause) // the end of a process that is not our child is no event
		if time.Since(start) < hangUpGrace {
			left = h.signalSession()
		} else {
			left = h.signalSession(unix.SIGKILL)
		}
	}
	select {
	case <-h.alive.Done():
	case <-time.After(hangUpGrace):
	}
}

// signalSession signals the session's processes, and returns their number.
func (h *holder) signalSession(signals ...unix.Signal) int {
	// An id is not reused while its session has a member. So if our program has
	// been waited for and its id is alive, the session is a stranger's.
	if h.alive.Err() != nil && !errors.Is(unix.Kill(h.device.pid, 0), unix.ESRCH) {
		return 0
	}
	pids, err := procs.InSession(h.device.pid)
	if err != nil && h.alive.Err() == nil {
		pids = []int{h.device.pid}
	}
	for _, pid := range pids {
		for _, signal := range signals {
			_ = unix.Kill(pid, signal) // it may have gone, or be another user's
		}
	}
	return len(pids)
}
