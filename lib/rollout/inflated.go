package rollout

import (
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// A zstd stream can only be read from its start. What was read last is kept,
// so that looking back a little, as readers often do, needs no second pass.
const (
	inflatedKept = 12 << 20
	inflatedStep = 128 << 10 // the largest zstd block
)

// inflated gives random access to a zstd stream.
type inflated struct {
	source *io.SectionReader
	*inflater
	start int64 // of the window in the stream
	err   error // why the window cannot grow
}

type inflater struct {
	decoder *zstd.Decoder
	window  []byte
}

var inflaters = sync.Pool{New: func() any {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)) // fails only for a bad option
	return &inflater{decoder: decoder}
}}

func (z *inflated) ReadAt(p []byte, offset int64) (n int, err error) {
	if z.inflater == nil || offset < z.start {
		z.rewind()
	}
	for n < len(p) {
		if at := offset + int64(n) - z.start; at < int64(len(z.window)) {
			n += copy(p[n:], z.window[at:])
		} else if z.err != nil {
			return n, z.err
		} else {
			z.advance()
		}
	}
	return n, nil
}

func (z *inflated) size() (int64, error) {
	if z.inflater == nil {
		z.rewind()
	}
	for z.err == nil {
		z.advance()
	}
	if !errors.Is(z.err, io.EOF) {
		return 0, z.err
	}
	return z.start + int64(len(z.window)), nil
}

func (z *inflated) rewind() {
	if z.inflater == nil {
		z.inflater = inflaters.Get().(*inflater)
	}
	z.window, z.start = z.window[:0], 0
	z.err = z.decoder.Reset(io.NewSectionReader(z.source, 0, z.source.Size()))
}

func (z *inflated) advance() {
	const small = 1 << 20
	switch held := len(z.window); {
	case held+inflatedStep > inflatedKept:
		dropped := held * 2 / 3
		z.window = z.window[:copy(z.window, z.window[dropped:])]
		z.start += int64(dropped)
	case held+inflatedStep > small:
		z.window = slices.Grow(z.window, inflatedKept-held)
	default:
		z.window = slices.Grow(z.window, small-held)
	}
	var n int
	n, z.err = z.decoder.Read(z.window[len(z.window) : len(z.window)+inflatedStep])
	z.window = z.window[:len(z.window)+n]
}

func (z *inflated) release() {
	if z.inflater != nil {
		inflaters.Put(z.inflater)
		z.inflater = nil
	}
}
