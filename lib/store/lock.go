package store

import (
	"errors"
	"io/fs"
	"os"

	"github.com/gofrs/flock"
)

// Held reports whether a process holds an exclusive lock on the file at path,
// which is how cx tells that the process lives. It creates nothing. It shares
// the lock for a moment, so two who ask do not take each other for the holder.
func Held(path string) (bool, error) {
	probe := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && !free, err
}
