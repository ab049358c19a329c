package agent_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"cx/cmd/cx-pty/internal/agent/errand"
	"cx/cmd/cx-pty/internal/terminal"
	"cx/lib/codextest"
	"cx/lib/home"
	"cx/lib/store"
)

// TestMain lets this program stand in for the harnesses that cannot be installed.
func TestMain(m *testing.M) {
	if stand, ok := standIns[filepath.Base(os.Args[0])]; ok {
		os.Exit(stand(os.Args[1:]))
	}
	os.Exit(m.Run())
}

func TestScripts(t *testing.T) {
	params := codextest.Params(t, codextest.ClaudeCommands, codextest.Commands{
		"stand-ins":    codextest.Define("", 0, linkStandIns),
		"kill-harness": codextest.Define("NAME", 1, killHarness),
		"await-errands": codextest.Define("COUNT", 1, func(c codextest.Call) error {
			return codextest.Until(c.Ctx, func() (bool, error) {
				open, err := errand.Open(c.Script.Dir)
				return strconv.Itoa(len(open)) == c.Args[0], err
			})
		}),
	})
	setUp := params.Setup
	params.Setup = func(env *testscript.Env) error {
		err := setUp(env)
		env.Defer(func() { cleanUp(t, env.Getenv("CODEX_HOME")) })
		return err
	}
	testscript.Run(t, params)
}

func linkStandIns(c codextest.Call) error {
	self, err := os.Executable()
	for name := range standIns {
		err = errors.Join(err, os.Symlink(self, filepath.Join(c.Getenv("HOME"), "bin", name)))
	}
	return err
}

func killHarness(c codextest.Call) error {
	t, err := terminal.Find(c.Script.Dir, c.Args[0])
	if err != nil {
		return err
	}
	state, err := t.State(c.Ctx)
	if err != nil {
		return err
	}
	return syscall.Kill(state.PID, syscall.SIGKILL)
}

// cleanUp closes a script's terminals, and waits for the couriers that this ends.
func cleanUp(t *testing.T, path string) {
	ctx, cancel := context.WithTimeout(context.Background(), codextest.Patience)
	defer cancel()
	dir := home.Dir(path)
	err := os.RemoveAll(dir.State("errands")) // so that nothing more is sent
	terminals, listErr := terminal.List(dir)
	for _, open := range terminals {
		_, closeErr := open.Close(ctx)
		err = errors.Join(err, closeErr)
	}
	locks, _ := filepath.Glob(dir.State("couriers", "*.lock"))
	for _, path := range locks {
		if lock, _ := store.Lock(ctx, path); lock != nil {
			lock.Close()
		}
	}
	if err := errors.Join(err, listErr, ctx.Err()); err != nil {
		t.Error(err)
	}
}
