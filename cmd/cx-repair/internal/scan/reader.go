// Package scan reads a rollout file with the exactness that rewriting it needs.
// Package rollout abridges long lines, which suits a reader. Here every byte is
// checked, and every record and value has its true place in the file.
//
// Memory is bounded whatever the length of a line.
package scan

import (
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"cx/lib/rollout"
)

// A Span is a range of a file's uncompressed bytes.
type Span struct{ Start, End int64 }

// Len returns the number of bytes.
func (s Span) Len() int64 { return s.End - s.Start }

// A Reader is a buffered view of a file. Going back in a compressed file means
// reading it again, so each activity that moves through one has its own Reader.
type Reader struct {
	*rollout.Content
	window []byte
	start  int64
}

// Open opens a plain or a compressed file.
func Open(file rollout.File) (*Reader, error) {
	content, err := rollout.Open(file)
	return &Reader{Content: content}, err
}

// peek returns the first bytes of a span that is not empty: at least one.
func (r *Reader) peek(span Span) ([]byte, error) {
	const windowSize = 128 << 10
	if span.Start < r.start || span.Start >= r.start+int64(len(r.window)) {
		if r.window == nil {
			r.window = make([]byte, windowSize)
		}
		n, err := r.ReadAt(r.window[:windowSize], span.Start)
		r.window, r.start = r.window[:n], span.Start
		if n == 0 && errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("%s became shorter while it was read", r.Path)
		} else if n == 0 {
			return nil, err
		}
	}
	data := r.window[span.Start-r.start:]
	return data[:min(int64(len(data)), span.Len())], nil
}

// Copy writes the bytes of a span.
func (r *Reader) Copy(w io.Writer, span Span) error {
	for span.Len() > 0 {
		data, err := r.peek(span)
		if err != nil {
			return err
		}
		if _, err := w.Write(data); err != nil {
			return err
		}
		span.Start += int64(len(data))
	}
	return nil
}

// A Splice puts text in the place of a span.
type Splice struct {
	Span
	Text string
}

// CopyRecord writes a record as a sound line, with splices that are in order and do not overlap.
func (r *Reader) CopyRecord(w io.Writer, record *Piece, splices []Splice) error {
	if record.Damage != rollout.InvalidUTF8 {
		return r.copyLine(w, record, splices)
	}
	valid := transform.NewWriter(w, unicode.UTF8.NewDecoder()) // puts U+FFFD for each bad byte
	if err := r.copyLine(valid, record, splices); err != nil {
		return err
	}
	return valid.Close()
}

func (r *Reader) copyLine(w io.Writer, record *Piece, splices []Splice) error {
	at := record.Start
	for _, splice := range splices {
		if err := r.Copy(w, Span{at, splice.Start}); err != nil {
			return err
		}
		if _, err := io.WriteString(w, splice.Text); err != nil {
			return err
		}
		at = splice.End
	}
	if err := r.Copy(w, Span{at, record.End}); err != nil || record.Finished {
		return err
	}
	_, err := io.WriteString(w, "\n")
	return err
}

// LastByte returns the last byte of a span that is not empty.
func (r *Reader) LastByte(span Span) (byte, error) {
	data, err := r.peek(Span{span.End - 1, span.End})
	if err != nil {
		return 0, err
	}
	return data[0], nil
}
