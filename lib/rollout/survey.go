package rollout

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"
)

// Stamped is a file with its size and the time it was last written.
type Stamped struct {
	File
	Size     int64
	Modified int64 // in Unix nanoseconds
}

// Stamp returns the file as it was when it was opened or refreshed.
func (c *Content) Stamp() Stamped { return Stamped{c.File, c.Info.Size(), c.Info.ModTime().UnixNano()} }

// Survey returns the current file of each thread in the folders.
func Survey(folders []string) ([]Stamped, error) {
	files, err := gather(folders, surveyFolder)
	if err != nil {
		return nil, err
	}
	return current(files, func(s Stamped) File { return s.File }), nil
}

func surveyFolder(folder string) ([]Stamped, error) {
	dir, names, err := openFolder(folder)
	if dir == nil {
		return nil, err
	}
	defer dir.Close()
	files, fd := make([]Stamped, 0, len(names)), int(dir.Fd())
	for _, name := range names {
		file, ok := ParsePath(folder + "/" + name)
		if !ok {
			continue
		}
		// By name within the folder, this takes half the time of os.Stat.
		var stat unix.Stat_t
		if err := uninterrupted(func() error { return unix.Fstatat(fd, name, &stat, 0) }); err == nil {
			files = append(files, Stamped{file, stat.Size, stat.Mtim.Nano()})
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, &fs.PathError{Op: "stat", Path: file.Path, Err: err}
		}
	}
	return files, nil
}
