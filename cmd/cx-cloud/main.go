// Command cx-cloud reaches Codex Cloud: its web tasks and its durable threads.
package main

import "cx/lib/cli"

// commands lists the subcommands. Each is a [cli.Command] in a file of its name.
type commands struct {
	Environments environmentsCommand `command:"environments" description:"List where a cloud thread can be created"`
	Diff         diffCommand         `command:"diff" description:"Print the patch of a web task, for git apply"`
	Assign       assignCommand       `command:"assign" description:"Move a durable thread to a project of Desktop"`
	Doctor       doctorCommand       `command:"doctor" description:"Try each read-only call against the service"`
	Connect      connectCommand      `command:"connect" description:"Speak the app-server protocol on stdio, for the other tools"`
}

func main() { cli.Main("cx-cloud", &commands{}) }
