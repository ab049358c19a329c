package main

// agentCommands are the subcommands that drive an agent in a terminal.
type agentCommands struct{}
