package rules

import (
	"context"
	"slices"
	"time"

	"cx/lib/record"
)

// A pursuit is a printed message that is not known to have arrived. A full disk,
// a server that is down and a crash each lose one, and nobody is there to send it
// again. Given the key once more, cx-send looks for proof, and sends only if it must.
type pursuit struct {
	*trigger
	printed time.Time // first
	pause   time.Duration
	look    time.Time
}

const firstPause, longestPause = 5 * time.Second, 2 * time.Minute

// pursue follows up the message of a trigger, in place of an earlier one with its key.
func (e *Engine) pursue(t *thread, tr *trigger, now time.Time) {
	if tr.rule.notice || e.replaying {
		return
	}
	t.pursuits = slices.DeleteFunc(t.pursuits, func(p *pursuit) bool { return p.key == tr.key })
	t.pursuits = append(t.pursuits, &pursuit{trigger: tr, printed: now, pause: firstPause, look: now.Add(firstPause)})
}

// giveUp ends the pursuits that an event overtakes.
func (t *thread) giveUp(ev *event) {
	t.pursuits = slices.DeleteFunc(t.pursuits, func(p *pursuit) bool { return p.overtakenBy(ev) })
	if !ev.userSpoke() && !ev.isTurn(record.TurnStarted) && !ev.isTurn(record.TurnInterrupted) {
		return
	}
	// In a backlog, a message can be stale before it is printed. Since cx-send refuses it, it costs nothing.
	for rule, a := range t.accounts {
		a.printed = slices.DeleteFunc(a.printed, func(s Spending) bool { return !rule.notice && s.Time.After(ev.Time) })
	}
}

// chase prints again each message that is due for a look and is not known to have arrived.
func (e *Engine) chase(ctx context.Context, t *thread, now time.Time) error {
	var left []*pursuit
	defer func() { t.pursuits = left }()
	for _, p := range t.pursuits {
		if p.look.After(now) {
			left = append(left, p)
			continue
		}
		again, over := e.inquire(ctx, t.accounts[p.rule], p, now)
		if !over {
			p.pause = min(2*p.pause, longestPause)
			p.look, left = now.Add(p.pause), append(left, p)
		}
		if again != nil {
			if err := e.world.Print(again); err != nil {
				return err
			}
		}
	}
	return nil
}

// inquire returns the message if it must be printed again, and reports whether the pursuit is over.
func (e *Engine) inquire(ctx context.Context, a *account, p *pursuit, now time.Time) (again record.Record, over bool) {
	if now.Sub(p.printed) > p.rule.maxAge || e.world.Paused() {
		return nil, true
	}
	sent, err := e.world.Sent(a.label, time.Time{})
	if i := slices.IndexFunc(sent, Spending{Key: p.key}.same); i >= 0 && !sent[i].Open && !sent[i].Underway {
		return nil, true
	} else if err == nil {
		again, err = e.output(ctx, a, p.trigger, "")
	}
	if err != nil {
		e.world.Warn(p.event.Thread, err)
	}
	return again, false
}
