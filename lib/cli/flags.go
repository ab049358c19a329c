package cli

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/jessevdk/go-flags"

	"cx/lib/fault"
	"cx/lib/home"
)

// common holds the flags that every tool takes.
type common struct {
	Format  string `long:"format" value-name:"FORMAT" description:"json, or text (the default on a terminal)"`
	Home    string `long:"home" env:"CODEX_HOME" value-name:"DIR" description:"Codex's data folder, by default ~/.codex"`
	Version bool   `long:"version" description:"Print the version"`
}

// A Formatter is a [Command] with more formats than json and text.
type Formatter interface {
	Formats() []string
}

// parse fills in the tool and returns the command to run, or nil if there is
// nothing more to do.
func (t *Tool) parse(root any, args []string) (Command, error) {
	var shared common
	parser := flags.NewParser(root, flags.HelpFlag|flags.PassDoubleDash)
	parser.Name = t.Name
	if _, err := parser.AddGroup("Common Options", "", &shared); err != nil {
		panic(err) // the tags above are wrong
	}
	rest, err := parser.ParseArgs(args)
	format := strings.ToLower(strings.TrimSpace(shared.Format))
	t.Out = NewOutput(os.Stdout, format)
	switch {
	case flags.WroteHelp(err):
		_, err = fmt.Fprintln(t.Out.Raw(), err)
		return nil, err
	case shared.Version:
		_, err = fmt.Fprintln(t.Out.Raw(), t.Name, Version)
		return nil, err
	case err != nil:
		return nil, fault.Usage.Errorf("%w; see %s --help", err, t.Name)
	case len(rest) > 0:
		return nil, fault.Usage.Errorf("extra argument %q; see %s --help", rest[0], t.Name)
	}
	command := activeCommand(root, parser.Active)
	formats := []string{formatJSON, formatText}
	if formatter, ok := command.(Formatter); ok {
		formats = append(formats, formatter.Formats()...)
	}
	if !slices.Contains(formats, t.Out.Format()) {
		return nil, fault.Usage.Errorf("unknown --format %q; choose from %v", shared.Format, formats)
	}
	if t.Home, err = home.Find(shared.Home); err != nil {
		return nil, err
	}
	return command, nil
}

// activeCommand follows the chosen subcommands down from root.
func activeCommand(root any, active *flags.Command) Command {
	value := reflect.ValueOf(root).Elem()
	for ; active != nil; active = active.Active {
		for _, field := range reflect.VisibleFields(value.Type()) {
			if field.Tag.Get("command") == active.Name {
				value = value.FieldByIndex(field.Index)
				break
			}
		}
	}
	return value.Addr().Interface().(Command)
}
