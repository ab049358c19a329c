package main

import (
	"slices"
	"time"

	"cx/cmd/cx-watch/internal/digest"
	"cx/lib/cli"
	"cx/lib/record"
)

// A printer is the view that prints records. It moves a thread's cursor only
// past those that have left the process or are not wanted.
type printer struct {
	tool    *cli.Tool
	types   record.Types
	digests *digest.Holder // nil without --digest
	cursors *cursorFile

	unflushed []record.Event
	journal   *int64 // how far its receipts have been taken
	news      bool
}

func (p *printer) wants(r record.Record) bool {
	if approval, ok := r.(*record.Approval); ok && p.cursors.printed(approval) {
		return false
	}
	return p.types.Has(r.Type()) || r.Type() == record.TypeDamage
}

func (p *printer) open(r record.Record) error {
	if !p.wants(r) {
		return p.pass(r)
	}
	return p.write(r)
}

func (p *printer) take(r record.Record) error {
	switch thread := threadOf(r); {
	case !p.wants(r):
		if r.Type() == record.TypeApproval || p.digests != nil && p.digests.Holds(thread) {
			return nil
		}
		return p.pass(r)
	case p.digests == nil:
		p.news = true
		return p.write(r)
	default:
		if full := p.digests.Add(thread, r, time.Now()); full != nil {
			return p.writeDigests(full)
		}
		return nil
	}
}

func threadOf(r record.Record) string {
	switch r := r.(type) {
	case record.Event:
		return r.At().Thread
	case *record.Receipt:
		return r.Thread
	}
	return ""
}

func (p *printer) writeDigests(digests ...*record.Digest) error {
	for _, d := range digests {
		p.news = true
		if err := p.write(d); err != nil {
			return err
		}
	}
	return nil
}

func (p *printer) write(r record.Record) error {
	if err := p.tool.Out.Write(r); err != nil {
		return err
	}
	if d, ok := r.(*record.Digest); ok {
		return p.pass(d.Events...)
	}
	return p.pass(r)
}

// pass lets the cursors move past records at the next flush.
func (p *printer) pass(records ...record.Record) error {
	const mostUnflushed = 64 // so that a long backlog leaves its progress behind
	if p.cursors == nil {
		return nil
	}
	for _, r := range records {
		if event, ok := r.(record.Event); ok {
			p.unflushed = append(p.unflushed, event)
		}
	}
	if len(p.unflushed) < mostUnflushed {
		return nil
	}
	return p.commit()
}

func (p *printer) trouble(thread string, err error, failure bool) {
	if failure {
		p.tool.Fail(thread, err)
	} else {
		p.tool.Warn(thread, err)
	}
}

func (p *printer) forget(thread string) {
	p.unflushed = slices.DeleteFunc(p.unflushed, func(event record.Event) bool { return event.At().Thread == thread })
	p.cursors.forget(thread)
}

func (p *printer) flush() (next time.Time, err error) {
	if p.digests != nil {
		if err := p.writeDigests(p.digests.Due(time.Now())...); err != nil {
			return next, err
		}
		next = p.digests.Next()
	}
	return next, p.commit()
}

func (p *printer) release(reason string) error {
	if p.digests == nil {
		return nil
	}
	return p.writeDigests(p.digests.Drain(reason)...)
}

func (p *printer) changed() bool { return p.news }

func (p *printer) close() error { return p.commit() }

func (p *printer) commit() error {
	if err := p.tool.Out.Flush(); err != nil {
		return err
	}
	if p.journal != nil && (p.digests == nil || p.digests.Next().IsZero()) {
		p.cursors.advanceJournal(*p.journal)
	}
	p.cursors.advance(p.unflushed)
	p.unflushed = nil
	return nil
}
