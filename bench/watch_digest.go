package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"cx/cmd/cx-watch/digest"
	"cx/lib/appserver"
	"cx/lib/record"
)

// watchDigest has Codex do an hour's scripted work at full speed, and replays
// the watcher's records through a digest at the pace of a real model.
func watchDigest(b *bench) error {
	records, err := b.scriptedWork()
	if err != nil {
		return err
	}
	var plain, digested traffic
	holder := &digest.Holder{Quiet: 20 * time.Second, MaxHold: 10 * time.Minute}
	for i, now := range paceOverAnHour(records) {
		for due := holder.Next(); !due.IsZero() && due.Before(now); due = holder.Next() {
			digested.add(due, holder.Due(due)[0])
		}
		plain.add(now, records[i])
		if full := holder.Add("", records[i], now); full != nil {
			digested.add(now, full)
		}
	}
	for _, rest := range holder.Drain(digest.Stopped) {
		digested.add(plain.last, rest)
	}
	saving := func(work string, with, without int) {
		printRow(work, fmt.Sprint(with), fmt.Sprint("without --digest: ", without), fmt.Sprintf("%.1fx", float64(without)/float64(with)), "fewer", verdict(with < without))
	}
	saving("a scripted hour with --digest: records", digested.records, plain.records)
	saving("a scripted hour with --digest: wake-ups (records less than 1 s apart are one)", digested.wakeUps, plain.wakeUps)
	saving("a scripted hour with --digest: bytes", digested.bytes, plain.bytes)
	return nil
}

// traffic is what a supervising model is given.
type traffic struct {
	records, wakeUps, bytes int
	last                    time.Time
}

func (t *traffic) add(now time.Time, r record.Record) {
	line, _ := record.Append(nil, r) // it was decoded from JSON
	t.records, t.bytes = t.records+1, t.bytes+len(line)+1
	if now.Sub(t.last) >= time.Second {
		t.wakeUps++
	}
	t.last = now
}

// scriptedWork runs four turns. In each the agent four times reads around, says
// what it found, edits a file and runs the tests, which fail one time in four.
func (b *bench) scriptedWork() (records []record.Record, err error) {
	const turns, rounds = 4, 4
	code := strings.Repeat("\tif err := step(ctx, input); err != nil { return err }\n", 400)
	if err := os.WriteFile(filepath.Join(b.Root, "main.go"), []byte(code), 0o600); err != nil {
		return nil, err
	}
	server, err := b.Serve(b.ctx)
	if err != nil {
		return nil, err
	}
	thread, err := server.NewThread(b.ctx, appserver.ThreadStartParams{})
	if err != nil {
		return nil, err
	}
	_, arrivals, err := b.startWatcher(thread.ID)
	if err != nil {
		return nil, err
	}
	for turn := range turns {
		script := "plan: read, change, test"
		for round := range rounds {
			script += fmt.Sprintf("; run: ls; run: grep -n step main.go | head -n 20; run: sed -n 1,120p main.go; run: sed -n 200,230p main.go"+
				"; comment: The error is lost in step.; edit: fix%d%d.go package main; run: seq 40 && test %[2]d != 1", turn, round)
		}
		if _, err := server.Turn(b.ctx, thread.ID, script+"; say: The tests pass."); err != nil {
			return nil, err
		}
		printed, err := b.readUntil(arrivals, `"status":"idle"`)
		if err != nil {
			return nil, err
		}
		for _, a := range printed {
			r, err := decodeRecord(a.line)
			if err != nil {
				return nil, err
			}
			records = append(records, r)
		}
	}
	return records, nil
}

func decodeRecord(line []byte) (record.Record, error) {
	raw, err := record.Parse(line)
	if err != nil {
		return nil, err
	}
	return raw.Decode()
}

// paceOverAnHour returns a time for each record. The model thinks before each of
// its steps, tests take a while, and all else follows at once.
func paceOverAnHour(records []record.Record) []time.Time {
	random := rand.New(rand.NewPCG(1, 1))
	elapsed := make([]float64, len(records))
	var total float64
	for i, r := range records {
		command, _ := r.(*record.Command)
		switch {
		case command != nil && command.State == record.CommandDone && digest.ReadOnly(command.Command):
		case command != nil, r.Type() == record.TypeAgent, r.Type() == record.TypeEdit, r.Type() == record.TypePlan:
			total += random.ExpFloat64()
		}
		elapsed[i] = total
	}
	times := make([]time.Time, len(records))
	for i := range times {
		times[i] = time.Unix(0, 0).Add(time.Duration(elapsed[i] / total * float64(time.Hour)))
	}
	return times
}
