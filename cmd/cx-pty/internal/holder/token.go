package holder

import "context"

// A token is a lock that one can give up waiting for.
type token chan struct{}

func newToken() token { return make(token, 1) }

// take reports whether it got the token. A free one is taken even if ctx has ended.
func (t token) take(ctx context.Context) bool {
	select {
	case t <- struct{}{}:
		return true
	default:
	}
	select {
	case t <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (t token) release() { <-t }
