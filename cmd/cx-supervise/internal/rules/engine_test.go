package rules

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"cx/lib/gate"
	"cx/lib/record"
)

var dusk = time.Date(2030, 1, 1, 22, 0, 0, 0, time.UTC)

// night is a world with a clock of its own, in which cx-send journals each key once.
type night struct {
	*testing.T
	rules   []*Rule
	engine  *Engine
	now     time.Time
	heard   time.Time
	paused  bool
	journal map[string][]Spending
	events  int
	printed []string // as "OFFSET RULE"
	texts   []string
	errors  []error
}

func newNight(t *testing.T, file string) *night {
	t.Helper()
	rules, err := Read("rules.toml", strings.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	n := &night{T: t, rules: rules, now: dusk, journal: map[string][]Spending{}}
	n.restart()
	return n
}

func example(t *testing.T) string {
	t.Helper()
	data, err := os.ReadFile("../../../../docs/examples/night.toml")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func (n *night) restart() { n.engine = New("night", n.rules, n, n.now) }

func (n *night) Sent(label string, start time.Time) ([]Spending, error) {
	return since(n.journal[label], start), nil
}

func (n *night) Heard(context.Context, string) (time.Time, error) { return n.heard, nil }
func (n *night) Paused() bool                                     { return n.paused }
func (n *night) Warn(_ string, err error)                         { n.errors = append(n.errors, err) }

func (n *night) Print(r record.Record) error {
	var origin Origin
	switch r := r.(type) {
	case *Notice:
		origin, n.texts = r.Origin, append(n.texts, r.Text)
		origin.Rule = "!" + origin.Rule
	case *Message:
		origin, n.texts = r.Origin, append(n.texts, r.Text)
		if sent := (Spending{Key: r.Key, Time: n.now}); !r.DryRun && !n.paused && !slices.ContainsFunc(n.journal[r.Label], sent.same) {
			n.journal[r.Label] = append(n.journal[r.Label], sent)
		}
	}
	if origin.Withheld != "" {
		n.printed = append(n.printed, fmt.Sprintf("%s %s (%s)", origin.Due.Sub(dusk), origin.Rule, origin.Withheld))
	} else {
		n.printed = append(n.printed, fmt.Sprintf("%s %s", n.now.Sub(dusk), origin.Rule))
	}
	return nil
}

// line returns a record of thread T. Its fields override the defaults.
func (n *night) line(kind, fields string) string {
	n.events++
	return fmt.Sprintf(`{"type":%q,"thread":"T","time":%q,"cursor":"c%d",%s}`, kind, n.at(0), n.events, fields)
}

func (n *night) at(offset time.Duration) string { return n.now.Add(offset).Format(time.RFC3339) }

func (n *night) feed(line string) {
	n.Helper()
	raw, err := record.Parse([]byte(line))
	if err == nil {
		err = n.engine.Take(n.Context(), raw, n.now)
	}
	if err != nil {
		n.Fatal(err)
	}
}

func (n *night) see(kind, fields string, args ...any) {
	n.feed(n.line(kind, fmt.Sprintf(fields, args...)))
}
func (n *night) ready() { n.feed(`{"type":"ready"}`) }

// turn feeds what a watcher prints when a turn starts or ends.
func (n *night) turn(id int, state, fields string) {
	status := map[string]string{"started": "running", "failed": "failed", "completed": "idle", "interrupted": "idle"}[state]
	n.see("turn", `"turn":"t%d","state":%q%s`, id, state, fields)
	n.see("status", `"turn":"t%d","status":%q,"last_turn":%q%s`, id, status, state, fields)
}

func (n *night) command(line string, exit int) {
	n.see("command", `"state":"done","command":%q,"exit":%d`, line, exit)
}

func (n *night) pass(d time.Duration) {
	end := n.now.Add(d)
	for next := n.engine.Next(); !next.IsZero() && !next.After(end); next = n.engine.Next() {
		n.now = next
		if err := n.engine.Tick(n.Context(), n.now); err != nil {
			n.Fatal(err)
		}
	}
	n.now = end
}

func (n *night) want(printed ...string) {
	n.Helper()
	if !slices.Equal(n.printed, printed) || n.errors != nil {
		n.Fatalf("printed %q with errors %v, want %q", n.printed, n.errors, printed)
	}
	n.printed = nil
}

func (n *night) wantMessages(printed ...string) {
	n.Helper()
	n.printed = slices.DeleteFunc(n.printed, func(line string) bool { return strings.Contains(line, " !") })
	n.want(printed...)
}

const (
	overloaded = `,"code":"server_overloaded","error":"busy"`
	usageLimit = `,"code":"usage_limit_exceeded","error":"limit"`
)

func TestUsageLimitContinuesOnceAcrossRestarts(t *testing.T) {
	n := newNight(t, example(t))
	status := n.line("status", fmt.Sprintf(`"turn":"t1","status":"failed","resets_at":%q%s`, n.at(2*time.Hour), usageLimit))
	for i := range 4 {
		n.restart()
		n.feed(strings.Replace(status, `"c1"`, fmt.Sprintf(`"later%d"`, i), 1))
		n.ready()
		n.pass(time.Hour)
	}
	n.wantMessages("2h0m10s usage-limit")
}

func TestUnknownResetBacksOff(t *testing.T) {
	n := newNight(t, example(t))
	n.ready()
	for i, minutes := range []time.Duration{5, 10, 20, 40, 60, 60} {
		n.turn(i, "failed", usageLimit)
		n.pass(minutes * time.Minute)
		n.wantMessages(fmt.Sprintf("%s usage-limit-unknown", n.now.Sub(dusk)))
	}
}

func TestRetryBacksOffUntilATurnCompletes(t *testing.T) {
	n := newNight(t, example(t))
	n.ready()
	for i := range 3 {
		n.turn(i, "failed", overloaded)
		n.pass(5 * time.Minute)
	}
	n.turn(3, "completed", "")
	n.turn(4, "failed", overloaded)
	n.pass(time.Hour)
	n.wantMessages("30s retry", "6m0s retry", "12m0s retry", "15m30s retry")
}

func TestNightLeavesAlone(t *testing.T) {
	for name, happen := range map[string]func(*night){
		"a lasting error":   func(n *night) { n.turn(1, "failed", `,"code":"unauthorized","error":"timed out"`) },
		"a sub-agent":       func(n *night) { n.turn(1, "failed", overloaded+`,"parent":"P"`) },
		"a crash":           func(n *night) { n.see("status", `"status":"crashed"`) },
		"a new turn":        func(n *night) { n.turn(1, "failed", overloaded); n.turn(2, "started", "") },
		"the user's word":   func(n *night) { n.turn(1, "failed", overloaded); n.see("user", `"text":"stop"`) },
		"an old failure":    func(n *night) { n.turn(1, "failed", fmt.Sprintf(`%s,"time":%q`, overloaded, n.at(-361*time.Minute))) },
		"different failing": func(n *night) { n.command("a", 1); n.command("b", 1); n.command("c", 1) },
		"a success between": func(n *night) { n.command("a", 1); n.command("a", 1); n.command("a", 0); n.command("a", 1) },
		"slow failing":      func(n *night) { n.command("a", 1); n.pass(time.Hour); n.command("a", 1); n.command("a", 1) },
		"an interrupt": func(n *night) {
			n.command("a", 1)
			n.command("a", 1)
			n.turn(1, "interrupted", "")
			n.command("a", 130)
		},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNight(t, example(t))
			n.ready()
			happen(n)
			n.pass(24 * time.Hour)
			n.wantMessages()
		})
	}
}

func TestResumingACrashSkipsSubAgentsAndOldThreads(t *testing.T) {
	n := newNight(t, strings.ReplaceAll(example(t), "\nenabled = false", ""))
	n.see("status", `"thread":"sub","turn":"t","status":"crashed","parent":"T"`)
	n.see("status", `"thread":"old","turn":"t","status":"crashed","time":%q`, n.at(-7*time.Hour))
	n.see("status", `"turn":"t","status":"crashed"`)
	n.ready()
	n.pass(time.Hour)
	n.want("0s !crash", "0s !crash", "30s resume-crashed")
}

func TestStuckSpeaksOncePerCooldown(t *testing.T) {
	n := newNight(t, example(t))
	n.ready()
	for range 12 {
		n.command("make {{.x}}", 2)
		n.pass(4 * time.Minute)
	}
	n.want("8m0s stuck", "44m0s stuck")
	if !strings.Contains(n.texts[0], "3 times, last with exit status 2:\n\nmake {{.x}}\n") {
		t.Errorf("text = %q", n.texts[0])
	}
}

func TestSilenceCountsFromTheLastEventOfARunningTurn(t *testing.T) {
	n := newNight(t, example(t))
	n.ready()
	n.turn(1, "started", "")
	n.pass(19 * time.Minute)
	n.command("true", 0)
	n.pass(10 * time.Minute)
	n.feed(`{"type":"receipt","thread":"T","state":"accepted"}`)
	n.pass(time.Hour)
	n.want("39m0s !silence")

	n.command("true", 0)
	n.see("status", `"turn":"t1","status":"waiting"`)
	n.see("approval", `"id":"a1","kind":"command","command":"rm x","time":%q`, n.at(-9*time.Hour))
	n.pass(time.Hour)
	n.want("1h29m0s !approval")
}

func TestDryRunShowsThePastAndTheFutureAndSpendsNothing(t *testing.T) {
	n := newNight(t, example(t))
	n.now = dusk.Add(-time.Hour)
	history := []string{n.line("turn", `"turn":"t1","state":"failed"`+overloaded)}
	n.now = dusk
	limited := fmt.Sprintf(`"turn":"t2","resets_at":%q%s`, n.at(time.Hour), usageLimit)
	history = append(history, n.line("turn", `"turn":"t2","state":"started"`),
		n.line("turn", `"state":"failed",`+limited), n.line("status", `"status":"failed",`+limited))
	for _, line := range history {
		n.feed(line)
	}
	if err := n.engine.Finish(t.Context(), n.now); err != nil || len(n.journal) > 0 {
		t.Fatalf("err = %v, journal = %v", err, n.journal)
	}
	n.want("0s !failed", "-59m30s retry ("+wasDue+")", "0s !failed", "1h0m10s usage-limit ("+notDue+")")
}

const echo = `[[rule]]
name = "echo"
when = '.type == "agent" or .type == "user"'
message = "again"
`

func TestTheDefaultBudgetSurvivesARestartAndAPause(t *testing.T) {
	n := newNight(t, echo)
	n.paused = true
	n.see("agent", `"text":"refused"`)
	n.paused = false
	for range 4 {
		n.ready()
		n.see("agent", `"text":"done"`)
		n.restart()
	}
	n.want("0s echo", "0s echo", "0s echo", "0s echo", "0s !echo")
}

func TestNoRuleFeedsItselfForEver(t *testing.T) {
	n := newNight(t, echo+"per = '1m'")
	n.ready()
	own, _ := gate.Label{Supervisor: "night"}.Apply("again")
	n.see("user", `"text":%q`, own)
	n.want()
	for range 3 * InARow {
		n.see("agent", `"text":"done"`)
		n.pass(time.Hour)
	}
	if len(n.printed) != InARow+1 || !strings.Contains(n.texts[InARow], "no word from you") {
		t.Fatalf("printed %q", n.printed)
	}
	n.printed, n.heard = nil, n.now
	n.see("agent", `"text":"done"`)
	n.want("60h0m0s echo")
}

func TestAFailingConditionIsReportedOnceAndStopsNoOtherRule(t *testing.T) {
	n := newNight(t, "[[rule]]\nname='bad'\nwhen='.command | test(\"x\")'\nnotice='x'\n"+echo)
	n.ready()
	n.feed(`{"type":"digest","events":[` + n.line("agent", `"text":"a"`) + "," + n.line("agent", `"text":"b"`) + "]}")
	if len(n.errors) != 1 || len(n.printed) != 2 {
		t.Errorf("errors %v, printed %q", n.errors, n.printed)
	}
}

// However copies start and restart, no three failures are answered twice.
func TestCopiesNeverAnswerTheSameFailuresTwice(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 1))
		n := newNight(t, "[[rule]]\nname='r'\nwhen='.exit == 1'\ncount=3\nbudget=100\nmessage='m'")
		copies := make([]*Engine, 2)
		for failures := 1; failures <= 30; failures++ {
			line := n.line("command", `"exit":1`)
			n.now = n.now.Add(time.Millisecond)
			for i := range copies {
				if n.engine = copies[i]; n.engine == nil || random.IntN(8) == 0 {
					n.restart()
					n.ready()
				}
				copies[i] = n.engine
				n.feed(line)
			}
			n.pass(time.Second)
			for _, sent := range n.journal {
				if len(sent) > failures/3 {
					t.Fatalf("seed %d: %d messages for %d failures", seed, len(sent), failures)
				}
			}
		}
		if len(n.journal) == 0 {
			t.Fatalf("seed %d: nothing was sent", seed)
		}
	}
}
