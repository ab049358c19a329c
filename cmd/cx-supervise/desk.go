package main

import (
	"context"
	"net/url"
	"path/filepath"

	"cx/cmd/cx-supervise/internal/table"
	"cx/lib/address"
	"cx/lib/cli"
	"cx/lib/store"
)

// A desk holds the findings and instructions of one thread.
type desk struct {
	tool         *cli.Tool
	thread       address.Address
	findings     table.Table[finding]
	instructions table.Table[instruction]
}

func openDesk(ctx context.Context, tool *cli.Tool, arg string) (*desk, error) {
	thread, err := resolve(ctx, tool, arg)
	dir := tool.Home.State("advice", url.PathEscape(thread.String()))
	return &desk{
		tool: tool, thread: thread,
		findings:     table.Table[finding]{Dir: filepath.Join(dir, "findings"), Tally: (*finding).counters},
		instructions: table.Table[instruction]{Dir: filepath.Join(dir, "instructions")},
	}, err
}

// atDesk does work while no other process changes the thread's advice. So what
// work has checked still holds when its message leaves.
func atDesk(ctx context.Context, tool *cli.Tool, arg string, work func(*desk) error) error {
	d, err := openDesk(ctx, tool, arg)
	if err != nil {
		return err
	}
	lock, err := store.Lock(ctx, filepath.Join(filepath.Dir(d.findings.Dir), "lock"))
	if err != nil {
		return err
	}
	defer lock.Close()
	return work(d)
}
