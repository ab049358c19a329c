package rollout

import (
	"iter"
	"runtime"
)

// Entries yields the parsed lines between two offsets, which must lie between
// lines. An entry is valid until the next one is asked for.
//
// Parsing is most of the work of reading, so a long read parses some blocks
// ahead on other processors.
func (c *Content) Entries(from, to int64) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		ahead := readAhead{reader: blockReader{content: c, offset: from, limit: to}}
		for b := ahead.next(); b != nil; b = ahead.next() {
			for i := range b.entries {
				if !yield(&b.entries[i], nil) {
					b.release()
					return
				}
			}
			b.release()
		}
		if ahead.err != nil {
			yield(nil, ahead.err)
		}
	}
}

type readAhead struct {
	reader  blockReader
	parsing []chan *block
	ended   bool
	err     error
}

// next returns the next block, parsed, or nil at the end.
func (r *readAhead) next() *block {
	const mostAhead = 6
	if r.reader.size < blockSize { // so far the read is a short one
		return r.read().parse()
	}
	for !r.ended && len(r.parsing) < min(2*runtime.GOMAXPROCS(0), mostAhead) {
		b, parsed := r.read(), make(chan *block, 1)
		r.parsing = append(r.parsing, parsed)
		go func() { parsed <- b.parse() }()
	}
	if len(r.parsing) == 0 {
		return nil
	}
	b := <-r.parsing[0]
	r.parsing = r.parsing[1:]
	return b
}

func (r *readAhead) read() (b *block) {
	b, r.err = r.reader.next()
	r.ended = b == nil
	return b
}

func (b *block) parse() *block {
	if b == nil {
		return nil
	}
	b.parser.reset()
	b.entries = b.entries[:0]
	for line := range b.lines() {
		b.entries = append(b.entries, b.parser.parse(line))
	}
	return b
}
