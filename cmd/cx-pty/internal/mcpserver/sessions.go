package mcpserver

import (
	"maps"
	"sync/atomic"

	"cx/cmd/cx-pty/internal/terminal"
)

// A session is what the server remembers of a terminal for its one client.
type session struct {
	t      *terminal.Terminal // keeps its connection from call to call
	unread atomic.Value       // the cursor up to which the client has read
}

func (s *session) cursor() string {
	cursor, _ := s.unread.Load().(string)
	return cursor
}

func (s *server) session(id string) (*session, error) {
	t, err := terminal.Named(s.home, id)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sessions[t.Name] == nil {
		// Whoever closed a terminal, the server must not grow with each name that it has seen.
		maps.DeleteFunc(s.sessions, func(_ string, old *session) bool { return !old.t.Exists() })
		s.sessions[t.Name] = &session{t: t}
	}
	return s.sessions[t.Name], nil
}
