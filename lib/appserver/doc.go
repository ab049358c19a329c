// Package appserver is a client of Codex's app-server protocol: JSON-RPC without the
// "jsonrpc" member, carried by a WebSocket or by NDJSON.
//
//	client, err := appserver.Connect(ctx, dir, host, appserver.NotifyTurnCompleted)
//	...
//	defer client.Close()
//	read, err := appserver.ThreadRead.Call(ctx, client, appserver.ThreadReadParams{ThreadID: id})
//	...
//	for event := range client.Events() { ... }
//
// A failed call matches exactly one of three errors, which say what is known about its effect:
// [ErrNotSent], [*Error] or [ErrNoReply].
package appserver
