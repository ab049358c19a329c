// Package action holds what can be done with a terminal, and the record of each
// result. A subcommand and its MCP tool both call it, so they cannot differ.
package action
