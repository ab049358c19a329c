package main

import (
	"context"
	"slices"

	"cx/lib/cli"
	"cx/lib/delivery"
	"cx/lib/hosts"
	"cx/lib/journal"
	"cx/lib/record"
)

// send has cx-send deliver a message. It may return both a receipt and an error.
func send(ctx context.Context, tool *cli.Tool, message *record.Message) (*record.Receipt, error) {
	return cli.Send(ctx, tool.Home.Environ(), message)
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
