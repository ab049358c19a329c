package agent

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"

	"cx/cmd/cx-pty/internal/agent/harness"
	"cx/cmd/cx-pty/internal/agent/transcript"
	"cx/lib/fault"
	"cx/lib/store"
)

// Hook takes the input of a hook that was set for this launch of Claude Code.
func (a *Agent) Hook(ctx context.Context, input []byte) error {
	var event struct {
		Name       string `json:"hook_event_name"`
		Session    string `json:"session_id"`
		Transcript string `json:"transcript_path"`
	}
	if err := json.Unmarshal(input, &event); err != nil {
		return fault.BadInput.Errorf("the hook's input: %w", err)
	}
	if event.Name == "Stop" {
		// Nothing reads it before the hook has ended, so it needs neither a rename nor a sync.
		return os.WriteFile(filepath.Join(a.Terminal.Dir, harness.StopFile), input, store.FileMode)
	}
	pid, _ := strconv.Atoi(os.Getenv("CLAUDE_PID")) // without it, the transcript alone tells when a turn ends
	return a.note(ctx, entry{Session: &transcript.Session{ID: event.Session, Path: event.Transcript, PID: pid}})
}
