package rollout

import (
	"bytes"
	"errors"
	"io"
	"time"

	"github.com/go-faster/jx"
	"github.com/segmentio/asm/utf8"
)

// The kinds of damage that a single line can have.
const (
	TornLine    = "torn_line"
	NULBytes    = "nul_bytes"
	InvalidUTF8 = "invalid_utf8"
)

// An Entry is a parsed line: {timestamp, ordinal, type, payload}, in any order
// and with any spacing. It refers to the line's bytes.
type Entry struct {
	Line
	Top     Object // empty if the line is blank or is no JSON object
	Payload Object
	Item    Object // the payload's item

	Damage   string  // empty for a sound line
	Salvaged []Entry // the whole records within a line that is no JSON object
}

// Type returns the entry's type, such as event_msg.
func (e *Entry) Type() string { return e.Top.Text("type") }

// Kind returns the payload's type, such as task_started.
func (e *Entry) Kind() string { return e.Payload.Text("type") }

// Ordinal returns the entry's number. Legacy files have none.
func (e *Entry) Ordinal() (ordinal int64, ok bool) {
	n, ok := e.Top.Get("ordinal").Number()
	return int64(n), ok
}

// Time returns when the line was written, or the zero time.
func (e *Entry) Time() time.Time {
	var t time.Time
	if t.UnmarshalText(e.Top.Get("timestamp").view()) != nil {
		return time.Time{}
	}
	return t
}

// Parse parses one line.
func Parse(line Line) *Entry {
	entry := new(parser).parse(line)
	return &entry
}

// A parser checks a line and finds its members in a single pass. The objects
// of many lines share its slices, one for each depth.
type parser struct {
	decoder jx.Decoder
	members [3]Object
}

// nested names the member at each depth that is taken apart too.
var nested = [3]string{"payload", "item"}

func (p *parser) reset() {
	for depth := range p.members {
		p.members[depth] = p.members[depth][:0]
	}
}

func (p *parser) parse(line Line) Entry {
	text := line.content()
	entry, ok := p.record(line, text)
	switch {
	case ok && !utf8.Valid(text):
		entry.Damage = InvalidUTF8
	case ok || len(text) == 0:
	case bytes.IndexByte(text, 0) >= 0:
		entry.Damage, entry.Salvaged = NULBytes, p.salvage(line, text)
	default:
		entry.Damage, entry.Salvaged = TornLine, p.salvage(line, text)
	}
	return entry
}

func (p *parser) record(line Line, text []byte) (Entry, bool) {
	var objects [3]Object
	p.decoder.ResetBytes(text)
	if !bytes.HasSuffix(text, []byte("}")) || p.object(0, &objects) != nil || !errors.Is(p.decoder.Skip(), io.EOF) {
		return Entry{Line: line}, false
	}
	return Entry{Line: line, Top: objects[0], Payload: objects[1], Item: objects[2]}, true
}

func (p *parser) object(depth int, objects *[3]Object) error {
	first := len(p.members[depth])
	err := p.decoder.ObjBytes(func(d *jx.Decoder, key []byte) error {
		if len(key) > 0 && string(key) == nested[depth] && d.Next() == jx.Object {
			return p.object(depth+1, objects)
		}
		value, err := d.Raw()
		p.members[depth] = append(p.members[depth], member{key, Value(value)})
		return err
	})
	objects[depth] = p.members[depth][first:]
	return err
}

// salvage finds the whole records in a damaged line. A crash leaves NUL bytes or
// the start of a record, and the next record is then written straight after.
func (p *parser) salvage(line Line, text []byte) []Entry {
	var salvaged []Entry
	for len(text) > 0 {
		length := 1
		p.decoder.ResetBytes(text)
		if raw, err := p.decoder.Raw(); err == nil {
			if entry, ok := p.record(line, raw); ok && len(entry.Payload) > 0 {
				salvaged, length = append(salvaged, entry), len(raw)
			}
		}
		next := bytes.Index(text[length:], []byte(`{"timestamp"`))
		if next < 0 {
			break
		}
		text = text[length+next:]
	}
	return salvaged
}
