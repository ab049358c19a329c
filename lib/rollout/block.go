package rollout

import (
	"bytes"
	"iter"
	"sync"
)

// Reads begin small, since most want only a few lines, and double up to
// blockSize. A line that is longer still is abridged.
const (
	firstBlockSize = 8 << 10
	blockSize      = 512 << 10
)

// A block is a run of whole lines, or the outline of one long line.
type block struct {
	offset int64
	data   []byte
	long   Line

	buf     []byte
	parser  parser
	entries []Entry
}

var blocks = sync.Pool{New: func() any { return new(block) }}

func newBlock() *block { return blocks.Get().(*block) }

func (b *block) release() {
	b.data, b.long = nil, Line{}
	blocks.Put(b)
}

func (b *block) buffer(size int64) []byte {
	if int64(cap(b.buf)) < size {
		// Pages cost nothing until they are touched, so allocate once.
		b.buf = make([]byte, blockSize)
	}
	return b.buf[:size]
}

func (b *block) lines() iter.Seq[Line] {
	return func(yield func(Line) bool) {
		if b.long.Abridged {
			yield(b.long)
			return
		}
		offset := b.offset
		for line := range bytes.Lines(b.data) {
			end := offset + int64(len(line))
			if !yield(Line{Offset: offset, End: end, Bytes: line}) {
				return
			}
			offset = end
		}
	}
}

// A blockReader cuts a range of a content into blocks.
type blockReader struct {
	content       *Content
	offset, limit int64
	size          int64
}

// next returns the next block, or nil at the end.
func (r *blockReader) next() (*block, error) {
	b := newBlock()
	if err := r.fill(b); err != nil || len(b.data) == 0 && !b.long.Abridged {
		b.release()
		return nil, err
	}
	return b, nil
}

func (r *blockReader) fill(b *block) error {
	for {
		r.size = min(max(2*r.size, 4*firstBlockSize), blockSize)
		data, err := r.content.read(b.buffer(r.size), r.offset, r.limit)
		if err != nil {
			return err
		}
		last := int64(len(data)) < r.size
		if !last {
			data = data[:bytes.LastIndexByte(data, '\n')+1]
		}
		switch {
		case last || len(data) > 0:
			b.offset, b.data = r.offset, data
			r.offset += int64(len(data))
			return nil
		case r.size == blockSize:
			b.long, err = r.content.outline(r.offset, r.limit, b.buffer(blockSize))
			r.offset = b.long.End
			return err
		}
	}
}
