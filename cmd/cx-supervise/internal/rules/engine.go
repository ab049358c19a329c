// Package rules supervises threads with plain rules: it reads records, and
// prints messages and notices.
//
// A record that matches a rule is a hit. Enough hits arm a trigger, which is due
// at once or after a wait, and is dropped if the thread moves on meanwhile. A
// trigger that is due fires if the rule's limits allow, and its message is pursued
// until it has arrived. The engine has no clock of its own, and stores nothing:
// what it spent, it learns from the journal.
package rules

import (
	"context"
	"math"
	"slices"
	"time"

	"cx/lib/fault"
	"cx/lib/record"
)

// World is what the engine needs from outside.
type World interface {
	// Sent returns the journalled messages with a label since a time, oldest first.
	Sent(label string, since time.Time) ([]Spending, error)
	// Heard returns when the user last spoke in a thread.
	Heard(ctx context.Context, thread string) (time.Time, error)
	// Paused reports whether a message would be refused.
	Paused() bool
	Print(record.Record) error
	Warn(thread string, err error)
}

// Engine runs the rules of one supervisor over one stream.
type Engine struct {
	supervisor string
	rules      []*Rule
	world      World
	started    time.Time

	live      bool // a watcher has said that it is ready
	replaying bool // events came with no such word, so they are history
	threads   map[string]*thread
	warned    map[*Rule]bool
}

type thread struct {
	status   *event
	calm     time.Time // when a turn last completed
	triggers []*trigger
	pursuits []*pursuit
	accounts map[*Rule]*account
}

type hit struct {
	time            time.Time
	group, identity string
}

type trigger struct {
	rule   *Rule
	event  *event
	scope  scope
	prefix string // of the keys of this rule, thread and group
	key    string
	due    time.Time
	wake   time.Time // when to fire if no record comes first
}

// New returns an engine that started at now.
func New(supervisor string, rules []*Rule, world World, now time.Time) *Engine {
	return &Engine{
		supervisor: supervisor, rules: rules, world: world, started: now,
		threads: map[string]*thread{}, warned: map[*Rule]bool{},
	}
}

// Take handles the next record. Only a failure to print is an error.
func (e *Engine) Take(ctx context.Context, raw *record.Raw, now time.Time) error {
	switch raw.Kind {
	case record.TypeReady:
		e.live, e.replaying = true, false
		return nil
	case record.TypeDigest:
		return e.takeDigest(ctx, raw, now)
	}
	ev, err := newEvent(raw, now)
	if err != nil {
		e.world.Warn(raw.Thread, err)
		return nil
	}
	t := e.threads[ev.Thread]
	if t == nil {
		t = &thread{status: &event{}, accounts: map[*Rule]*account{}}
		e.threads[ev.Thread] = t
	}
	e.replaying = e.replaying || !e.live && ev.Cursor != "" && !ev.isState()
	if e.replaying && ev.isActivity() {
		if err := e.fireWhere(ctx, t, now, wasDue, func(tr *trigger) bool { return tr.due.Before(ev.Time) }); err != nil {
			return err
		}
	}
	if err := e.handle(ctx, t, ev, now); err != nil || !e.replaying || ev.kind != record.TypeTurn {
		return err
	}
	return e.handle(ctx, t, t.status, now) // history holds no statuses, and rules are written for them
}

func (e *Engine) takeDigest(ctx context.Context, raw *record.Raw, now time.Time) error {
	held, err := eventsOf(raw)
	if err != nil {
		e.world.Warn(raw.Thread, err)
	}
	for _, raw := range held {
		if err := e.Take(ctx, raw, now); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) handle(ctx context.Context, t *thread, ev *event, now time.Time) error {
	t.follow(ev)
	if ev.saidBy(e.supervisor) {
		return nil
	}
	e.matchAll(ctx, e.rules, t, ev, now)
	return e.fireWhere(ctx, t, now, "", func(tr *trigger) bool { return tr.event == ev && !tr.rule.waits() })
}

func (e *Engine) matchAll(ctx context.Context, rules []*Rule, t *thread, ev *event, now time.Time) {
	patient, cancel := context.WithTimeout(ctx, jqPatience) // one for all, as it costs more than most conditions
	defer cancel()
	for i, rule := range rules {
		if tr, err := e.match(patient, rule, t, ev, now); err != nil {
			e.warn(rule, ev.Thread, err)
			e.matchAll(ctx, rules[i+1:], t, ev, now) // it may have used up their time
			return
		} else if tr != nil {
			t.arm(tr)
		}
	}
}

// follow keeps up with the thread, and drops the triggers that it has left behind.
func (t *thread) follow(ev *event) {
	switch ev.kind {
	case record.TypeStatus:
		t.status = ev
	case record.TypeTurn:
		t.status = ev.impliedStatus(t.status)
	}
	if ev.isTurn(record.TurnCompleted) {
		t.calm = ev.Time
	}
	t.triggers = slices.DeleteFunc(t.triggers, func(tr *trigger) bool { return tr.overtakenBy(ev) })
	t.giveUp(ev)
}

func (tr *trigger) overtakenBy(ev *event) bool {
	switch {
	case !ev.isActivity():
		return false
	case tr.rule.silence > 0 && !ev.isState(), ev.userSpoke(), ev.isTurn(record.TurnStarted), ev.isTurn(record.TurnInterrupted):
		return true
	case tr.event.kind == record.TypeApproval:
		return ev.kind == record.TypeTurn || ev.kind == record.TypeStatus && ev.activity() != record.Waiting
	case tr.event.kind == record.TypeStatus:
		return ev.kind == record.TypeTurn || ev.kind == record.TypeStatus && (ev.activity() != tr.event.activity() || ev.Turn != tr.event.Turn)
	case tr.rule.silence > 0 && ev.kind == record.TypeStatus:
		// The condition may have looked at $status.
		return ev.field("status") != tr.scope.status.(map[string]any)["status"]
	}
	return false
}

// arm adds a trigger. One that is already waiting for the same group keeps its
// place, unless the wait is for silence.
func (t *thread) arm(tr *trigger) {
	switch i := slices.IndexFunc(t.triggers, func(other *trigger) bool { return other.prefix == tr.prefix }); {
	case i < 0:
		t.triggers = append(t.triggers, tr)
	case tr.rule.silence > 0:
		t.triggers[i] = tr
	}
}

// match returns the trigger that an event arms, if any.
func (e *Engine) match(ctx context.Context, rule *Rule, t *thread, ev *event, now time.Time) (*trigger, error) {
	in := scope{record: ev.fields, status: t.status.fields, count: rule.count}
	resets, err := rule.reset.holds(ctx, in)
	if err != nil {
		return nil, err
	}
	if matches, err := rule.when.holds(ctx, in); err != nil || !matches && !resets || ev.Thread == "" && !rule.notice {
		return nil, err
	}
	group, err := rule.by.text(ctx, in)
	if err != nil {
		return nil, err
	}
	a, h := e.account(t, rule, ev.Thread), hit{ev.Time, digest(ev.Thread, group), ev.identity()}
	if resets {
		a.forget(h.group)
		return nil, nil
	}
	tr := &trigger{rule: rule, event: ev, scope: in, prefix: "rule:" + e.supervisor + ":" + rule.name + ":" + h.group + ":"}
	tr.key = tr.prefix + h.identity
	if enough, err := e.count(a, tr, h); err != nil || !enough {
		return nil, err
	}
	return tr, e.schedule(ctx, t, tr, now)
}

func (r *Rule) waits() bool { return r.silence > 0 || r.delay > 0 || r.after != nil }

func (e *Engine) schedule(ctx context.Context, t *thread, tr *trigger, now time.Time) error {
	// What is overdue when it is read may be overtaken by the very next record.
	const catchUp = time.Second
	rule := tr.rule
	from, err := rule.after.time(ctx, tr.scope)
	if err != nil {
		return err
	}
	if from.Before(tr.event.Time) {
		from = tr.event.Time
	}
	delay := rule.delay
	if rule.backoff > 1 {
		tries, err := e.spent(t.accounts[rule], tr, tr.event.Time.Add(-rule.per), false)
		if err != nil {
			return err
		}
		factor := math.Pow(rule.backoff, float64(len(since(tries, t.calm))))
		delay = max(delay, time.Duration(min(float64(delay)*factor, float64(rule.maxDelay))))
	}
	tr.due = from.Add(rule.silence + delay)
	tr.wake = tr.due
	if tr.due.Before(now) {
		tr.wake = now.Add(catchUp)
	}
	return nil
}

// Next returns when [Engine.Tick] has something to do, or the zero time.
func (e *Engine) Next() (next time.Time) {
	consider := func(wake time.Time) {
		if next.IsZero() || wake.Before(next) {
			next = wake
		}
	}
	for _, t := range e.threads {
		for _, tr := range t.triggers {
			consider(tr.wake)
		}
		for _, p := range t.pursuits {
			consider(p.look)
		}
	}
	return next
}

// Tick fires the triggers whose wait is over, and looks after earlier messages.
func (e *Engine) Tick(ctx context.Context, now time.Time) error {
	for _, t := range e.threads {
		if err := e.chase(ctx, t, now); err != nil {
			return err
		}
	}
	return e.fireAll(ctx, now, "", func(tr *trigger) bool { return !tr.wake.After(now) })
}

// Finish ends the stream. It fires what is due. A dry run also shows what would
// have come later.
func (e *Engine) Finish(ctx context.Context, now time.Time) error {
	if err := e.fireAll(ctx, now, "", func(tr *trigger) bool { return !tr.due.After(now) }); err != nil || e.live {
		return err
	}
	e.replaying = true
	return e.fireAll(ctx, now, notDue, func(*trigger) bool { return true })
}

func (e *Engine) fireAll(ctx context.Context, now time.Time, withheld string, chosen func(*trigger) bool) error {
	for _, t := range e.threads {
		if err := e.fireWhere(ctx, t, now, withheld, chosen); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) fireWhere(ctx context.Context, t *thread, now time.Time, withheld string, chosen func(*trigger) bool) error {
	for i := 0; i < len(t.triggers); {
		tr := t.triggers[i]
		if !chosen(tr) {
			i++
			continue
		}
		t.triggers = slices.Delete(t.triggers, i, i+1)
		output, err := e.fire(ctx, t, tr, now, withheld)
		if err != nil {
			e.world.Warn(tr.event.Thread, fault.KindOf(err).Errorf("rule %s did not fire: %w", tr.rule.name, err))
		} else if output == nil {
			continue
		} else if err := e.world.Print(output); err != nil {
			return err
		}
	}
	return nil
}

// warn tells of a rule's first failure only, since it may fail on every record.
func (e *Engine) warn(rule *Rule, thread string, err error) {
	if !e.warned[rule] {
		e.warned[rule] = true
		e.world.Warn(thread, fault.BadInput.Errorf("rule %s skips the records on which it fails: %w", rule.name, err))
	}
}
