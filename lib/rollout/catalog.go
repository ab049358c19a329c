package rollout

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"cx/lib/fault"
	"cx/lib/home"
)

// Folders returns the folders that may hold rollout files: sessions, all that
// lie below it, parents first and oldest first, and last the archive. Some may not exist.
func Folders(dir home.Dir) ([]string, error) { return foldersSince(dir, "") }

// foldersSince leaves out the folders of days before since, given as YYYY/MM/DD.
func foldersSince(dir home.Dir, since string) ([]string, error) {
	root := dir.Path(LiveFolder)
	folders := []string{root}
	const dayLength = len("/YYYY/MM/DD")
	for i := 0; i < len(folders); i++ {
		if len(folders[i])-len(root) >= dayLength {
			continue
		}
		names, err := readNames(folders[i])
		if err != nil {
			return nil, err
		}
		slices.Sort(names)
		for _, name := range names {
			folder := folders[i] + "/" + name
			date := folder[len(root)+1:]
			if strings.Trim(name, "0123456789") == "" && date >= since[:min(len(since), len(date))] {
				folders = append(folders, folder)
			}
		}
	}
	return append(folders, dir.Path(ArchiveFolder)), nil
}

// FilesIn returns the rollout files in one folder.
func FilesIn(folder string) ([]File, error) { return filesIn(folder, "") }

func filesIn(folder, nameHolds string) ([]File, error) {
	names, err := readNames(folder)
	var files []File
	for _, name := range names {
		if !strings.Contains(name, nameHolds) {
			continue
		}
		if file, ok := ParsePath(folder + "/" + name); ok {
			files = append(files, file)
		}
	}
	return files, err
}

// readNames lists a folder. One that does not exist is empty.
func readNames(folder string) ([]string, error) {
	dir, err := os.OpenFile(folder, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(0)
}

// Files returns every rollout file of a home, archived and superseded ones too.
func Files(dir home.Dir) ([]File, error) { return filesSince(dir, "", "") }

func filesSince(dir home.Dir, since, nameHolds string) ([]File, error) {
	folders, err := foldersSince(dir, since)
	if err != nil {
		return nil, err
	}
	var files []File
	for _, folder := range folders {
		found, err := filesIn(folder, nameHolds)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	return files, nil
}

// Current keeps, of each thread's files, the one that Codex would go on with.
// It reuses the slice.
func Current(files []File) []File {
	index := make(map[string]int, len(files))
	current := files[:0]
	for _, file := range files {
		if i, seen := index[file.Thread]; !seen {
			index[file.Thread] = len(current)
			current = append(current, file)
		} else if file.Supersedes(current[i]) {
			current[i] = file
		}
	}
	return current
}

// Find returns the current file of a thread.
func Find(dir home.Dir, thread string) (File, error) {
	return find(dir, thread, func(f File) bool { return f.Thread == thread })
}

// FindID returns the file with this [File.ID], which is what a [Base] names.
func FindID(dir home.Dir, id string) (File, error) {
	return find(dir, id, func(f File) bool { return f.ID == id })
}

func find(dir home.Dir, id string, wanted func(File) bool) (File, error) {
	// No file is older than its id, unless somebody has moved it.
	for _, since := range slices.Compact([]string{earliestDay(id), ""}) {
		files, err := filesSince(dir, since, id)
		if err != nil {
			return File{}, err
		}
		if files = Current(slices.DeleteFunc(files, func(f File) bool { return !wanted(f) })); len(files) > 0 {
			return files[0], nil
		}
	}
	return File{}, fault.NotFound.Errorf("thread %s has no file in %s; a new thread gets one with its first message", id, dir)
}

// Born returns the time within an id, which Codex makes as version 7 UUIDs.
func Born(id string) (born time.Time, ok bool) {
	const versionDigit = 14
	if len(id) <= versionDigit || id[versionDigit] != '7' {
		return time.Time{}, false
	}
	millis, err := strconv.ParseInt(id[:8]+id[9:13], 16, 64)
	return time.UnixMilli(millis).UTC(), err == nil
}

// earliestDay returns the first folder in which an id's file can lie. Folders
// go by local time, which is at most 12 hours behind.
func earliestDay(id string) string {
	born, ok := Born(id)
	if !ok {
		return ""
	}
	return born.Add(-12 * time.Hour).Format("2006/01/02")
}
