package transcript

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/tidwall/gjson"
)

// A file is a file of JSON lines that another program writes. It need not exist yet.
type file struct {
	path     string
	size     int64 // when it was last looked at
	modified time.Time
	offset   int64 // of the first line that has not been read
}

// changed reports whether the file was written since the last call.
func (f *file) changed() (bool, error) {
	info, err := os.Stat(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	same := info.Size() == f.size && info.ModTime().Equal(f.modified)
	f.size, f.modified = info.Size(), info.ModTime()
	return !same, nil
}

// readOn gives each new line to take. One that is still being written is left for later.
func (f *file) readOn(take func(line gjson.Result)) error {
	opened, err := os.Open(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer opened.Close()
	if _, err := opened.Seek(f.offset, io.SeekStart); err != nil {
		return err
	}
	for lines := bufio.NewReaderSize(opened, 64<<10); ; {
		line, err := lines.ReadString('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		} else if err != nil && !gjson.Valid(line) {
			return nil
		}
		f.offset += int64(len(line))
		take(gjson.Parse(line))
	}
}

// readAll is like readOn, for a file whose earlier lines can change.
func (f *file) readAll(take func(line gjson.Result)) error {
	f.offset = 0
	return f.readOn(take)
}

// textOf returns the text of a message's content, which is a string or a list of parts.
func textOf(content gjson.Result) (text string) {
	if !content.IsArray() {
		return content.Str
	}
	for _, part := range content.ForEach {
		if part.Get("type").Str != "text" {
			continue
		}
		if text != "" {
			text += "\n"
		}
		text += part.Get("text").Str
	}
	return text
}
