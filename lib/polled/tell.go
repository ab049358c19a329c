package polled

import (
	"context"

	"cx/lib/serve"
)

// TellTurns notifies a client of the turns and items by which a snapshot has gone on from
// an earlier one. It is for a host that knows by itself when to look.
func TellTurns(ctx context.Context, server *serve.Server, before, after Snapshot) error {
	known, err := toldOf(ctx, sight{Snapshot: before})
	if err != nil {
		return err
	}
	news, err := known.news(after.Thread().ID, after.History(ctx))
	for _, n := range news {
		server.Notify(n.method, n.params)
	}
	return err
}
