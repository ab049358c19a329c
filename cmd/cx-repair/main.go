// Command cx-repair mends and slims Codex threads in place, and explains a set-up.
package main

import "cx/lib/cli"

// commands lists the subcommands. Each is a [cli.Command] in a file of its name.
type commands struct {
	Doctor  doctorCommand  `command:"doctor" description:"Check the set-up, and say how a message would reach a thread"`
	Desktop desktopCommand `command:"desktop" description:"Start, update and show Codex Desktop, on macOS"`
}

func main() { cli.Main("cx-repair", &commands{}) }
