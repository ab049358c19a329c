package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"cx/lib/fault"
)

// Log is one file of entries. Its first line states the format. A log that does
// not exist is empty.
type Log[T any] struct {
	Path   string
	Format int
}

type header struct {
	Format int `json:"format"`
}

// cancelled ends a line that a killed writer left unfinished. Readers skip such
// a line; any other that they cannot read is damage.
const cancelled = "\x18\n"

// Name returns the name that [Store.Log] was given, unless that was very long.
func (l Log[T]) Name() string {
	name, _ := url.PathUnescape(strings.TrimSuffix(filepath.Base(l.Path), extension))
	return name
}

// All returns every entry, oldest first.
func (l Log[T]) All() ([]T, error) {
	entries, _, err := l.From(0)
	return entries, err
}

// From returns the entries after offset, and the offset to go on from.
func (l Log[T]) From(offset int64) (entries []T, next int64, err error) {
	return l.read(offset, nil)
}

// Where returns the entries that hold a string field with this value, at any
// depth. It decodes no others, so it is fast on a long log.
func (l Log[T]) Where(field, value string) ([]T, error) {
	entries, _, err := l.read(0, member(field, value))
	return entries, err
}

// member returns a field with a value as it stands in a line.
func member(field, value string) []byte {
	quoted, _ := json.Marshal(value) // a string always encodes
	return fmt.Appendf(nil, "%q:%s", field, quoted)
}

func (l Log[T]) read(offset int64, needle []byte) (entries []T, next int64, err error) {
	body, err := l.open()
	if err != nil {
		return nil, 0, err
	}
	defer body.Close()
	offset = max(offset, body.start)
	for size := int64(blockSize); offset < body.end; {
		block, err := body.block(offset, min(offset+size, body.end))
		if err != nil {
			return nil, 0, err
		}
		whole := block[:bytes.LastIndexByte(block, '\n')+1]
		if len(whole) == 0 && offset+size >= body.end {
			break // the last line is still being written
		} else if len(whole) == 0 {
			size *= 2
		}
		for line := range linesWith(whole, needle) {
			entry, ok, err := l.decode(line)
			if err != nil {
				return nil, 0, err
			} else if ok {
				entries = append(entries, entry)
			}
		}
		offset += int64(len(whole))
	}
	return entries, offset, nil
}

// Backward yields the entries newest first, and reads only as far as it is asked to.
func (l Log[T]) Backward() iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		body, err := l.open()
		if err != nil {
			yield(none, err)
			return
		}
		defer body.Close()
		for line, err := range body.backward() {
			if err != nil {
				yield(none, err)
				return
			}
			entry, ok, err := l.decode(line)
			if err != nil {
				yield(none, err)
				return
			}
			if ok && !yield(entry, nil) {
				return
			}
		}
	}
}

func (l Log[T]) decode(line []byte) (entry T, ok bool, err error) {
	if !bytes.HasSuffix(line, []byte("\n")) || bytes.HasSuffix(line, []byte(cancelled)) || len(bytes.TrimSpace(line)) == 0 {
		return entry, false, nil
	}
	if err := json.Unmarshal(line, &entry); err != nil {
		return entry, false, fault.Failed.Errorf("%s is damaged at the line %.60q: %w; remove that line", l.Path, line, err)
	}
	return entry, true, nil
}

// linesWith yields the lines of block that hold needle, or all if it is empty.
func linesWith(block, needle []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for len(block) > 0 {
			hit := bytes.Index(block, needle)
			if hit < 0 {
				return
			}
			start, end := bytes.LastIndexByte(block[:hit], '\n')+1, hit+bytes.IndexByte(block[hit:], '\n')+1
			if !yield(block[start:end]) {
				return
			}
			block = block[end:]
		}
	}
}

const blockSize = 32 << 10

// body is the part of an open log that follows its header.
type body struct {
	*os.File
	start, end int64
	buf        []byte
}

func (l Log[T]) open() (*body, error) {
	file, err := os.Open(l.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return &body{}, nil
	} else if err != nil {
		return nil, err
	}
	b, err := l.bodyOf(file)
	if err != nil {
		file.Close()
	}
	return b, err
}

// bodyOf checks the header. A file whose header is unfinished has no body.
func (l Log[T]) bodyOf(file *os.File) (*body, error) {
	const longestHeader = 64
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	b := &body{File: file}
	first, err := b.block(0, min(size, longestHeader))
	if err != nil {
		return nil, err
	}
	line, _, whole := bytes.Cut(first, []byte("\n"))
	var head header
	switch {
	case !whole && size < longestHeader:
		return b, nil
	case json.Unmarshal(line, &head) != nil || head.Format == 0:
		return nil, fault.Failed.Errorf("%s is not a cx store: its first line states no format; move it away", l.Path)
	case head.Format != l.Format:
		return nil, fault.Unsupported.Errorf("%s has format %d and this cx reads format %d; upgrade cx", l.Path, head.Format, l.Format)
	}
	b.start, b.end = int64(len(line))+1, size
	return b, nil
}

// blocks saves a query that opens many logs from faulting in fresh memory for each.
var blocks = sync.Pool{New: func() any { return new([blockSize]byte) }}

func (b *body) Close() error {
	if cap(b.buf) >= blockSize {
		blocks.Put((*[blockSize]byte)(b.buf[:blockSize]))
	}
	return b.File.Close()
}

// block returns bytes that are valid until the next call.
func (b *body) block(from, to int64) ([]byte, error) {
	if b.buf == nil {
		b.buf = blocks.Get().(*[blockSize]byte)[:]
	}
	if int64(cap(b.buf)) < to-from {
		b.buf = make([]byte, to-from)
	}
	n, err := b.ReadAt(b.buf[:to-from], from)
	return b.buf[:n], err
}

func (b *body) backward() iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for end, size := b.end, int64(blockSize); end > b.start; {
			from := max(end-size, b.start)
			block, err := b.block(from, end)
			if err != nil {
				yield(nil, err)
				return
			}
			for len(block) > 0 {
				start := bytes.LastIndexByte(block[:len(block)-1], '\n') + 1
				if start == 0 && from > b.start {
					break // this line begins in an earlier block
				}
				if !yield(block[start:], nil) {
					return
				}
				block = block[:start]
			}
			if rest := from + int64(len(block)); rest < end {
				end = rest
			} else {
				size *= 2
			}
		}
	}
}

// Newest returns the last entry, and whether there is one.
func (l Log[T]) Newest() (entry T, found bool, err error) {
	for entry, err := range l.Backward() {
		return entry, err == nil, err
	}
	return entry, false, nil
}

// Last returns the newest entry that [Log.Where] would give, or nil. It decodes
// no other, however many versions the log holds.
func (l Log[T]) Last(field, value string) (*T, error) {
	needle := member(field, value)
	body, err := l.open()
	if err != nil {
		return nil, err
	}
	defer body.Close()
	for line, err := range body.backward() {
		if err != nil {
			return nil, err
		} else if !bytes.Contains(line, needle) {
			continue
		}
		if entry, ok, err := l.decode(line); err != nil {
			return nil, err
		} else if ok {
			return &entry, nil
		}
	}
	return nil, nil
}
