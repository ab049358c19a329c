package main

import (
	"context"
	"fmt"
	"iter"
	"os"
	"strings"

	"cx/cmd/cx-supervise/internal/table"
	"cx/lib/address"
	"cx/lib/cli"
	"cx/lib/fault"
	"cx/lib/hosts"
	"cx/lib/record"
)

// threadArgument is the one argument of a command about a thread.
type threadArgument struct {
	Thread string `positional-arg-name:"THREAD" fan-out:"yes" required:"yes"`
}

// keyArguments name one record of a thread.
type keyArguments struct {
	Thread string `positional-arg-name:"THREAD" fan-out:"yes" required:"yes"`
	Key    string `positional-arg-name:"KEY" required:"yes"`
}

// nameArgument is the one argument of a command about a checkpoint or a lease.
type nameArgument struct {
	Name string `positional-arg-name:"NAME" required:"yes"`
}

// commandArguments are a name and the command to run under it.
type commandArguments struct {
	Name    string   `positional-arg-name:"NAME" required:"yes"`
	Command []string `positional-arg-name:"-- COMMAND" required:"1"`
}

// resolve returns the address that an argument means. A full address on another
// host needs no connection, so its records can be read while that host is down.
func resolve(ctx context.Context, tool *cli.Tool, arg string) (resolved address.Address, err error) {
	if parsed, err := address.Parse(tool.Home, arg); err != nil || parsed.Host != address.Local && address.IsID(parsed.Name) {
		return parsed, err
	}
	err = withThread(ctx, tool, arg, func(thread hosts.Thread) error {
		resolved = thread.Address
		if thread.IsPath() {
			return fault.Usage.Errorf("%s is a file, and no thread of this Codex home", arg)
		}
		return nil
	})
	return resolved, err
}

// withThread lets use read a thread, and then lets go of its host.
func withThread(ctx context.Context, tool *cli.Tool, arg string, use func(hosts.Thread) error) error {
	all := hosts.New(tool.Home)
	defer all.Close()
	thread, err := all.Resolve(ctx, arg)
	if err != nil {
		return err
	}
	return use(thread)
}

// textArgument returns a TEXT argument or, for "-", all of stdin.
func textArgument(tool *cli.Tool, arg string) (string, error) {
	const longest = 1 << 20
	if arg == "-" {
		data, err := cli.ReadText(tool.Stdin, longest)
		if err != nil {
			return "", fmt.Errorf("read stdin: %w", err)
		}
		arg = string(data)
	}
	if strings.TrimSpace(arg) == "" || len(arg) > longest {
		return "", fault.Usage.Errorf("the text must be neither empty nor longer than %d MiB", longest>>20)
	}
	return arg, nil
}

// The longest values, in characters.
const (
	longestName = 150
	longestLine = 240
	longestNote = 8000
)

// tidy trims a value in place, and refuses one that is empty or too long.
func tidy(what string, value *string, longest int) error {
	*value = strings.TrimSpace(*value)
	if *value == "" || len([]rune(*value)) > longest {
		return fault.Usage.Errorf("%s must have 1 to %d characters", what, longest)
	}
	return nil
}

// tidyName is like tidy, and also folds letter case, so that "DB" and "db" are one name.
func tidyName(what string, name *string) error {
	*name = strings.ToLower(*name)
	return tidy(what, name, longestName)
}

// page is the flag of every list.
type page struct {
	Limit uint `long:"limit" default:"20" value-name:"N" description:"List at most this many; 0 for no limit"`
}

// listing holds the flags of a list of records that come to an end.
type listing struct {
	page
	All bool `long:"all" description:"Also list those that are closed"`
}

// rowsOf returns the rows of a table that a listing asks for.
func rowsOf[T any](ctx context.Context, l listing, t table.Table[T], closed func(*T) (bool, error)) iter.Seq2[*T, error] {
	if l.All {
		return t.All()
	}
	return t.Open(ctx, closed)
}

// firstPage returns as many rows as fit a page, and says if there are more.
func firstPage[T any](tool *cli.Tool, l page, rows iter.Seq2[T, error]) (first []T, _ error) {
	for row, err := range rows {
		if err != nil {
			return nil, err
		} else if l.Limit > 0 && uint(len(first)) == l.Limit {
			fmt.Fprintf(os.Stderr, "%s: there are more than these %d; --limit 0 lists them all\n", tool.Name, l.Limit)
			break
		}
		first = append(first, row)
	}
	return first, nil
}

func writeAll[R record.Record](tool *cli.Tool, records []R) error {
	for _, r := range records {
		if err := tool.Out.Write(r); err != nil {
			return err
		}
	}
	return nil
}
