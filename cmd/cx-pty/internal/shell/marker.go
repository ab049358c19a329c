package shell

import (
	"bytes"
	"strconv"
)

const (
	markerStart    = "\x1b]7770;"
	markerEnd      = '\a'
	maxMarkerBytes = 32
)

// marker is what _cx printed.
type marker struct {
	nonce    string
	ended    bool
	status   int
	stopped  bool  // fish has a stopped job
	from, to int64 // its place in the output
}

// scanner finds markers in output that arrives in pieces. It does not rely on
// the screen's parser, which stray bytes can leave inside another sequence.
type scanner struct {
	offset int64
	held   []byte // the end of the last piece, if a marker may have begun there
}

func (s *scanner) scan(data []byte, found func(marker)) {
	s.offset += int64(len(data))
	if len(s.held) > 0 {
		data, s.held = append(s.held, data...), nil
	}
	for {
		i := bytes.Index(data, []byte(markerStart))
		if i < 0 {
			break
		}
		data = data[i:]
		body, _, complete := bytes.Cut(data[len(markerStart):min(len(data), maxMarkerBytes)], []byte{markerEnd})
		if !complete && len(data) < maxMarkerBytes {
			break
		}
		if m, ok := parseMarker(body); complete && ok {
			m.from = s.offset - int64(len(data))
			m.to = m.from + int64(len(markerStart)+len(body)+1)
			found(m)
		}
		data = data[1:]
	}
	tail := data[max(len(data)-maxMarkerBytes, 0):]
	if i := bytes.LastIndexByte(tail, markerStart[0]); i >= 0 && mayBecomeMarker(tail[i:]) {
		s.held = bytes.Clone(tail[i:])
	}
}

func mayBecomeMarker(start []byte) bool {
	n := min(len(start), len(markerStart))
	return string(start[:n]) == markerStart[:n] && bytes.IndexByte(start, markerEnd) < 0
}

func parseMarker(body []byte) (m marker, ok bool) {
	nonce, status, ended := bytes.Cut(body, []byte{';'})
	m = marker{nonce: string(nonce), ended: ended}
	var err error
	if ended {
		status, m.stopped = bytes.CutSuffix(status, []byte{'z'})
		m.status, err = strconv.Atoi(string(status))
	}
	return m, err == nil && bytes.IndexByte(nonce, markerStart[0]) < 0
}
