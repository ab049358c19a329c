package rollout

import (
	"bytes"
	"fmt"
	"io"
	"iter"

	"cx/lib/needle"
)

// A Line is one line of a file. The iterators reuse its bytes.
type Line struct {
	Offset, End int64  // End is past the newline
	Bytes       []byte // with the newline
	Abridged    bool   // the line is very long, and Bytes is only its outline: see [Gap]
}

// Unfinished reports whether the line lacks its newline, as the last one does
// while it is being written.
func (l Line) Unfinished() bool { return !bytes.HasSuffix(l.Bytes, []byte("\n")) }

// content returns the line without a byte order mark and the space around it.
func (l Line) content() []byte {
	return bytes.Trim(bytes.TrimPrefix(l.Bytes, []byte("\uFEFF")), " \t\r\n")
}

// Lines yields the lines between two offsets, which must lie between lines.
func (c *Content) Lines(from, to int64) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		blocks := blockReader{content: c, offset: from, limit: to}
		for {
			b, err := blocks.next()
			if err != nil {
				yield(Line{}, err)
			}
			if b == nil {
				return
			}
			for line := range b.lines() {
				if !yield(line, nil) {
					b.release()
					return
				}
			}
			b.release()
		}
	}
}

// LinesBackward is like [Content.Lines], but begins with the last line.
func (c *Content) LinesBackward(from, to int64) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		if err := c.linesBackward(from, to, yield); err != nil {
			yield(Line{}, err)
		}
	}
}

func (c *Content) linesBackward(from, to int64, yield func(Line, error) bool) (err error) {
	if to == End {
		if to, err = c.Size(); err != nil {
			return err
		}
	}
	b := newBlock()
	defer b.release()
	for size := int64(firstBlockSize); to > from; size = min(2*size, blockSize) {
		start := max(to-size, from)
		data, err := c.readAll(b.buffer(to-start), start)
		if err != nil {
			return err
		}
		full := len(data) == blockSize
		for len(data) > 0 {
			begin := bytes.LastIndexByte(data[:len(data)-1], '\n') + 1
			if begin == 0 && start > from {
				break // this line begins further back
			}
			if !yield(Line{Offset: start + int64(begin), End: to, Bytes: data[begin:]}, nil) {
				return nil
			}
			data, to, full = data[:begin], start+int64(begin), false
		}
		if full {
			line, err := c.longLineBefore(from, to, b)
			if err != nil || !yield(line, nil) {
				return err
			}
			to = line.Offset
		}
	}
	return nil
}

// longLineBefore returns the outline of the line that ends at end.
func (c *Content) longLineBefore(from, end int64, b *block) (Line, error) {
	begin := end - 1
	for begin > from {
		start := max(begin-blockSize, from)
		data, err := c.readAll(b.buffer(begin-start), start)
		if err != nil {
			return Line{}, err
		}
		if bytes.IndexByte(data, '\n') >= 0 { // many times faster than LastIndexByte
			begin = start + int64(bytes.LastIndexByte(data, '\n')) + 1
			break
		}
		begin = start
	}
	return c.outline(begin, end, b.buffer(blockSize))
}

// readAll fills buf with bytes that are known to exist.
func (c *Content) readAll(buf []byte, offset int64) ([]byte, error) {
	data, err := c.read(buf, offset, End)
	if err == nil && len(data) < len(buf) {
		err = fmt.Errorf("%s became shorter while it was read: %w", c.Path, io.ErrUnexpectedEOF)
	}
	return data, err
}

// Whole returns an abridged line in full.
func (c *Content) Whole(line Line) (whole Line, err error) {
	whole = Line{Offset: line.Offset, End: line.End}
	whole.Bytes, err = c.readAll(make([]byte, line.End-line.Offset), line.Offset)
	return whole, err
}

// LineStart returns the offset of the line that holds the byte before offset.
// It looks no further back than from.
func (c *Content) LineStart(from, offset int64) (int64, error) {
	for line, err := range c.LinesBackward(from, offset) {
		return line.Offset, err
	}
	return from, nil
}

// Search returns the offset of the first of the needles between two offsets, or -1.
func (c *Content) Search(from, to int64, needles ...needle.Needle) (int64, error) {
	const size = 128 << 10 // stays in the processor's cache
	b := newBlock()
	defer b.release()
	for {
		data, err := c.read(b.buffer(size), from, to)
		if err != nil {
			return -1, err
		}
		if i := needle.Index(data, needles...); i >= 0 {
			return from + int64(i), nil
		}
		if len(data) < size {
			return -1, nil
		}
		from += size - needle.MaxLength
	}
}
