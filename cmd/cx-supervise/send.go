package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"cx/lib/cli"
	"cx/lib/delivery"
	"cx/lib/fault"
	"cx/lib/home"
	"cx/lib/hosts"
	"cx/lib/journal"
	"cx/lib/record"
)

// send has cx-send deliver a message. It may return both a receipt and an error.
func send(ctx context.Context, tool *cli.Tool, message *record.Message) (*record.Receipt, error) {
	input, err := record.Append(nil, message)
	if err != nil {
		return nil, err
	}
	return ask[*record.Receipt](ctx, tool, input, "cx-send")
}

// ask runs another tool of the suite, and returns its last record of type R and
// its failure, with the kind that the tool gave it.
func ask[R record.Record](ctx context.Context, tool *cli.Tool, input []byte, name string, args ...string) (result R, _ error) {
	path, err := home.Sibling(name)
	if err != nil {
		return result, err
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, path, append([]string{"--format=json"}, args...)...)
	cmd.Env, cmd.Stdin, cmd.Stderr = tool.Home.Environ(), bytes.NewReader(input), &stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	output, err := cmd.Output()
	failure := &record.Error{Code: fault.Failed.Code, Message: fmt.Sprintf("%s: %v %s", name, err, &stderr)}
	for line := range bytes.Lines(output) {
		switch r := decode(line).(type) {
		case *record.Error:
			failure = r
		case R:
			result = r
		}
	}
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case !exited:
		return result, err
	case exit.ExitCode() < 0 || exit.ExitCode() > fault.ExitTimeout:
		return result, fault.Unknown.Errorf("%s was ended by a signal, so the outcome is unknown", name)
	}
	return result, fault.Kind{Code: failure.Code, Exit: exit.ExitCode()}.Errorf("%s", failure.Message)
}

// decode returns nil for a line that is no record.
func decode(line []byte) record.Record {
	raw, err := record.Parse(line)
	if err != nil {
		return nil
	}
	decoded, _ := raw.Decode()
	return decoded
}

// deliveries returns the journal's entries with these keys, after it has looked
// for news of those that are still on their way.
func deliveries(ctx context.Context, tool *cli.Tool, keys ...string) (map[string]*journal.Entry, error) {
	entries, err := journal.Open(tool.Home).GetAll(slices.DeleteFunc(keys, func(key string) bool { return key == "" }))
	if err != nil {
		return nil, err
	}
	var underWay []*journal.Entry
	for _, entry := range entries {
		if !entry.Arrived() && !entry.Settled() && entry.Route != journal.Inbox {
			underWay = append(underWay, entry)
		}
	}
	courier, done := newCourier(tool)
	defer done()
	return entries, courier.Refresh(ctx, underWay...)
}

func newCourier(tool *cli.Tool) (_ *delivery.Courier, done func()) {
	all := hosts.New(tool.Home)
	courier := delivery.New(tool.Home, all)
	return courier, func() {
		courier.Close()
		all.Close()
	}
}

// stateOf returns how far a message has come. One that the journal lacks never left.
func stateOf(entry *journal.Entry) record.Delivery {
	if entry == nil {
		return record.NotSent
	}
	return entry.State
}

// lost reports whether a message is known not to have arrived.
func lost(entry *journal.Entry) bool { return entry == nil || entry.Resendable() }
