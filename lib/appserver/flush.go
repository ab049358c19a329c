package appserver

import (
	"context"
	"errors"
	"fmt"
)

// Flush makes a server write out all that it owes to the file of a loaded thread.
//
// On a full disk Codex goes on working, and keeps the lines in memory until its
// next write, which may be hours away. Reading the turns is the one request that
// tries again, and it fails while the disk is full. It costs as much as the thread
// is long, so use it only before a verdict that rests on what the file lacks.
func Flush(ctx context.Context, c *Client, thread string) error {
	params := ThreadReadParams{ThreadID: thread, IncludeTurns: true}
	_, err := Method[ThreadReadParams, Empty](ThreadRead).Call(ctx, c, params)
	if refusal, ok := errors.AsType[*Error](err); err == nil || ok && refusal.Code == CodeInvalidRequest {
		return nil // a thread that has had no message has nothing to write
	}
	return fmt.Errorf("the server may not have written all of the history: %w", err)
}
