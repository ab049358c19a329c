package terminal

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"cx/lib/failures"
	"cx/lib/fault"
	"cx/lib/home"
	"cx/lib/store"
)

// HoldCommand is the subcommand of cx-pty that is a holder. It starts in the
// terminal's folder, reads a [Launch] on stdin and writes one [Reply] on stdout.
const HoldCommand = "hold"

const defaultCols, defaultRows = 80, 24

// Launch is what a holder is to start. It travels by pipe, so that neither
// arguments nor variables show in the holder's command line or on disk.
type Launch struct {
	Spec
	Path string `json:"path"` // of the program
}

// Open starts a program in a new terminal, which outlives this process. An empty
// name stands for the first free one of t1, t2 and so on.
func Open(dir home.Dir, spec Spec) (*Terminal, error) {
	t, err := claim(dir, spec.Name)
	if err != nil {
		return nil, err
	}
	spec.Name = t.Name
	if err := t.start(dir, spec); err != nil {
		if errors.Is(err, fault.Unreachable) {
			failures.Count(dir, failures.NoTerminal, "")
		}
		return nil, errors.Join(err, Remove(t.Dir))
	}
	return t, nil
}

// Close ends the processes of the terminal's session and removes its folder. It
// reports whether there was such a terminal.
func (t *Terminal) Close(ctx context.Context) (bool, error) {
	_, err := t.call(ctx, Request{Op: OpClose})
	switch {
	case errors.Is(err, fault.NotFound):
		return false, nil
	case errors.Is(err, errNoHolder):
		if successor, err := t.dial(); err == nil { // another close came first, and then an open
			return false, successor.Close()
		}
		err = Remove(t.Dir)
	}
	return err == nil, err
}

// Remove removes a terminal's folder. The name is free at once, so that a crash
// leaves no half of a terminal under it.
func Remove(dir string) error {
	trash, err := os.MkdirTemp(filepath.Dir(dir), ".closed")
	if err != nil {
		return os.RemoveAll(dir) // as on a full disk, where closing makes room
	}
	err = os.Rename(dir, filepath.Join(trash, "terminal"))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return errors.Join(err, os.RemoveAll(trash))
}

// claim makes a terminal's folder, which only one opener can do.
func claim(dir home.Dir, name string) (*Terminal, error) {
	if err := os.MkdirAll(dir.State(folder), store.DirMode); err != nil {
		return nil, err
	}
	for n := 1; ; n++ {
		t, err := Named(dir, cmp.Or(name, "t"+strconv.Itoa(n)))
		if err != nil {
			return nil, err
		}
		if err := os.Mkdir(t.Dir, store.DirMode); !errors.Is(err, fs.ErrExist) {
			return t, err
		}
		if name != "" {
			return nil, ErrExists.Errorf("terminal %s exists; use it, or first run cx-pty close %[1]s", t.Name)
		}
	}
}

func (t *Terminal) start(dir home.Dir, spec Spec) error {
	if spec.Prepare != nil {
		if err := spec.Prepare(t, &spec); err != nil {
			return err
		}
	}
	launch, err := resolve(spec)
	if err != nil {
		return err
	}
	input, err := json.Marshal(launch)
	if err != nil {
		return err
	}
	holder, err := home.Detached(HoldCommand, "--home", string(dir))
	if err != nil {
		return err
	}
	holder.Dir, holder.Stdin = t.Dir, bytes.NewReader(input)
	// There may be hundreds of holders, each with serial work and a tiny heap.
	holder.Env = []string{"GOMAXPROCS=1", "GOGC=25"}
	output, err := holder.StdoutPipe()
	if err != nil {
		return err
	}
	if err := holder.Start(); err != nil {
		return fmt.Errorf("start the terminal's holder: %w", err)
	}
	var reply Reply
	err = json.NewDecoder(output).Decode(&reply)
	go func() { _ = holder.Wait() }() // leaves a long-lived opener no zombie
	if err != nil {
		return fmt.Errorf("the terminal's holder died as it started: %w", err)
	}
	return reply.err()
}

// resolve fills in the defaults and finds the program, as the opener sees them.
func resolve(spec Spec) (*Launch, error) {
	spec.Cols, spec.Rows = cmp.Or(spec.Cols, defaultCols), cmp.Or(spec.Rows, defaultRows)
	if err := checkSize(spec.Cols, spec.Rows); err != nil {
		return nil, err
	}
	if spec.Env == nil {
		spec.Env = os.Environ()
	}
	var err error
	if spec.Cwd, err = filepath.Abs(spec.Cwd); err != nil {
		return nil, err
	}
	if info, err := os.Stat(spec.Cwd); err != nil || !info.IsDir() {
		return nil, fault.NotFound.Errorf("%s is not a folder", spec.Cwd)
	}
	if len(spec.Argv) == 0 {
		return nil, fault.Usage.Errorf("no program was named")
	}
	program := spec.Argv[0]
	if !filepath.IsAbs(program) && program != filepath.Base(program) {
		program = filepath.Join(spec.Cwd, program)
	}
	path, err := exec.LookPath(program)
	if err != nil {
		return nil, fault.NotFound.Errorf("cannot run %q: %w", spec.Argv[0], errors.Unwrap(err))
	}
	return &Launch{spec, path}, nil
}

func checkSize(cols, rows int) error {
	if min(cols, rows) < 2 || max(cols, rows) > MaxSide {
		return fault.Usage.Errorf("a terminal cannot be %dx%d; it has 2 to %d columns and rows", cols, rows, MaxSide)
	}
	return nil
}
