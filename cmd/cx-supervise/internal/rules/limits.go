package rules

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"cx/lib/record"
)

// InARow is how many messages a rule may send to a thread whose user says
// nothing, unless its budget is higher. A budget alone would let a slow loop of
// message and answer run for ever.
const InARow = 20

// Why a dry run shows something that a watcher's pipeline would not send now.
const (
	wasDue      = "the thread has gone on since"
	notDue      = "not due yet"
	tooOld      = "the event is older than max_age"
	alreadySent = "already sent"
)

// Spending is one firing of a rule.
type Spending struct {
	Key  string
	Time time.Time
	// Open is set if sending the key again may do some good: the message did not
	// arrive, or nobody knows.
	Open bool
	// Underway is set if Codex holds the message, and may yet drop it.
	Underway bool
}

// account is what a rule has seen of a thread, and spent on it.
type account struct {
	label     string
	hits      []hit
	printed   []Spending // the journal may not hold them yet
	shown     []Spending // by a dry run, at the times that they were due
	exhausted bool       // and the user has been told
}

func (e *Engine) account(t *thread, rule *Rule, thread string) *account {
	if t.accounts[rule] == nil {
		t.accounts[rule] = &account{label: "rule:" + e.supervisor + ":" + rule.name + ":" + digest(thread)}
	}
	return t.accounts[rule]
}

func (a *account) forget(group string) {
	a.hits = slices.DeleteFunc(a.hits, func(h hit) bool { return h.group == group })
}

// count adds a hit, and reports whether its group now has enough.
func (e *Engine) count(a *account, tr *trigger, latest hit) (bool, error) {
	const mostHits = 10 * maxCount
	rule := tr.rule
	if rule.count == 1 {
		return true, nil
	}
	start := latest.time.Add(-rule.within)
	for len(a.hits) > 0 && (a.hits[0].time.Before(start) || len(a.hits) >= mostHits) {
		a.hits = a.hits[1:]
	}
	if slices.ContainsFunc(a.hits, func(h hit) bool { return h.identity == latest.identity }) {
		return false, nil
	}
	a.hits = append(a.hits, latest)
	if a.hitsSince(latest.group, start) < rule.count {
		return false, nil
	}
	// A copy that started earlier may have answered some of these hits already.
	spent, err := e.spent(a, tr, start, false)
	for _, s := range spent {
		if strings.HasPrefix(s.Key, tr.prefix) && s.Time.After(start) && s.Time.Before(latest.time) {
			start = s.Time
		}
	}
	if err != nil || a.hitsSince(latest.group, start) < rule.count {
		return false, err
	}
	a.forget(latest.group)
	return true, nil
}

func (a *account) hitsSince(group string, start time.Time) (n int) {
	for _, h := range a.hits {
		if h.group == group && !h.time.Before(start) {
			n++
		}
	}
	return n
}

// spent returns the firings since a time, each once, and a trigger's own only if asked.
func (e *Engine) spent(a *account, tr *trigger, start time.Time, own bool) (spent []Spending, err error) {
	if !tr.rule.notice {
		if spent, err = e.world.Sent(a.label, start); err != nil {
			return nil, err
		}
	}
	for _, printed := range since(a.printed, start) {
		if i := slices.IndexFunc(spent, printed.same); i >= 0 {
			spent[i].Open = false
		} else {
			spent = append(spent, printed)
		}
	}
	return slices.DeleteFunc(spent, func(s Spending) bool { return !own && s.Key == tr.key }), nil
}

func (s Spending) same(other Spending) bool { return s.Key == other.Key }

func since(spent []Spending, start time.Time) []Spending {
	return slices.DeleteFunc(slices.Clone(spent), func(s Spending) bool { return s.Time.Before(start) })
}

// fire returns what a due trigger prints, if anything.
func (e *Engine) fire(ctx context.Context, t *thread, tr *trigger, now time.Time, withheld string) (record.Record, error) {
	rule, a, firing := tr.rule, t.accounts[tr.rule], Spending{Key: tr.key, Time: now}
	if !rule.notice && !rule.afterInterrupt && t.status.field("last_turn") == string(record.TurnInterrupted) {
		return nil, nil
	}
	if tr.event.Time.Before(e.started.Add(-rule.maxAge)) && (e.replaying || !tr.event.isPresent()) {
		withheld = tooOld
	}
	if withheld != "" {
		return e.show(ctx, a, tr, withheld)
	}
	spent, err := e.spent(a, tr, time.Time{}, true)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(spent, firing.same); i >= 0 && !spent[i].Open {
		e.pursue(t, tr, now)
		return e.show(ctx, a, tr, alreadySent)
	}
	spent = slices.DeleteFunc(spent, firing.same)
	moment := now
	if e.live && !tr.event.isState() {
		moment = tr.due // what the limits dropped must not fire when it is read again
	}
	if tr.coolsDown(spent, moment) {
		return nil, nil
	}
	limit, err := e.limit(ctx, tr, spent, moment)
	if err != nil {
		return nil, err
	} else if limit != "" {
		return a.exhaust(tr, limit), nil
	}
	a.exhausted = false
	if rule.notice || !e.world.Paused() {
		a.printed = append(a.printed[max(0, len(a.printed)-maxCount):], firing)
		e.pursue(t, tr, now)
	}
	return e.output(ctx, a, tr, "")
}

func (tr *trigger) coolsDown(spent []Spending, now time.Time) bool {
	return tr.rule.cooldown > 0 && slices.ContainsFunc(spent, func(s Spending) bool {
		return strings.HasPrefix(s.Key, tr.prefix) && now.Sub(s.Time) < tr.rule.cooldown
	})
}

// limit returns the limit that the rule has reached, if any.
func (e *Engine) limit(ctx context.Context, tr *trigger, spent []Spending, now time.Time) (string, error) {
	rule, inARow := tr.rule, max(InARow, tr.rule.budget)
	if len(since(spent, now.Add(-rule.per))) >= rule.budget {
		return fmt.Sprintf("its budget of %d in %s", rule.budget, rule.per), nil
	}
	if rule.notice || len(spent) < inARow {
		return "", nil
	}
	heard, err := e.world.Heard(ctx, tr.event.Thread)
	if err != nil || len(since(spent, heard)) < inARow {
		return "", err
	}
	return fmt.Sprintf("%d messages with no word from you", inARow), nil
}

// exhaust tells the user, once, that a rule has fallen silent.
func (a *account) exhaust(tr *trigger, limit string) record.Record {
	if a.exhausted {
		return nil
	}
	a.exhausted = true
	return &Notice{
		Notice: record.Notice{Thread: tr.event.Thread, Text: fmt.Sprintf("Rule %s has reached %s, and leaves this thread alone.", tr.rule.name, limit)},
		Origin: Origin{Rule: tr.rule.name},
	}
}

// show returns what a dry run prints for a trigger that sends nothing now.
func (e *Engine) show(ctx context.Context, a *account, tr *trigger, withheld string) (record.Record, error) {
	firing := Spending{Key: tr.key, Time: tr.due}
	a.shown = since(a.shown, tr.due.Add(-max(tr.rule.per, tr.rule.cooldown)))
	if !e.replaying || slices.ContainsFunc(slices.Concat(a.shown, a.printed), firing.same) ||
		tr.coolsDown(a.shown, tr.due) || len(since(a.shown, tr.due.Add(-tr.rule.per))) >= tr.rule.budget {
		return nil, nil
	}
	a.shown = append(a.shown, firing)
	return e.output(ctx, a, tr, withheld)
}
