package rules

import (
	"context"
	"time"

	"cx/lib/display"
	"cx/lib/record"
)

// Origin says which rule printed a record.
type Origin struct {
	Rule     string    `json:"rule"`
	Due      time.Time `json:"due,omitzero"`
	Withheld string    `json:"withheld,omitempty"` // why a dry run only shows it
}

// Message is a rule's message.
type Message struct {
	record.Message
	Origin
}

// Notice is a rule's notice.
type Notice struct {
	record.Notice
	Origin
}

func (e *Engine) output(ctx context.Context, a *account, tr *trigger, withheld string) (record.Record, error) {
	ctx, cancel := context.WithTimeout(ctx, jqPatience)
	defer cancel()
	rule, ev := tr.rule, tr.event
	text, err := rule.text.render(ctx, tr.scope)
	if err != nil {
		return nil, err
	}
	origin := Origin{Rule: rule.name, Due: tr.due.UTC(), Withheld: withheld}
	if rule.notice {
		return &Notice{record.Notice{Thread: ev.Thread, Text: text}, origin}, nil
	}
	return &Message{record.Message{
		Thread: ev.Thread, Text: text, Key: tr.key, Mode: rule.mode, Kind: rule.kind, BasedOn: ev.Cursor,
		Label: a.label, Supervisor: e.supervisor, DryRun: withheld != "",
	}, origin}, nil
}

// Show implements [display.Shower].
func (m *Message) Show(p *display.Printer) { m.show(p, display.Green.Of("message"), m.Thread, m.Text) }

// Show implements [display.Shower].
func (n *Notice) Show(p *display.Printer) { n.show(p, display.Yellow.Of("notice"), n.Thread, n.Text) }

func (o Origin) show(p *display.Printer, what display.Cell, thread, text string) {
	p.Line(display.Dim.Of(display.Clock(o.Due)), what, display.Cyan.Of(display.ShortID(thread)), display.Bold.Of(o.Rule), display.Dim.Of(o.Withheld))
	p.Block("  ", display.Plain, text)
}
