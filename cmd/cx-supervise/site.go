package main

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/signal"
	"path"
	"path/filepath"
	"syscall"
	"time"

	"cx/cmd/cx-supervise/internal/tree"
	"cx/lib/address"
	"cx/lib/cli"
	"cx/lib/fault"
	"cx/lib/hosts"
	"cx/lib/record"
)

// siteFlags say on which host, and in which folder, files lie and commands run.
type siteFlags struct {
	Thread string `long:"thread" unquote:"false" value-name:"THREAD" description:"Work on this thread's host, in its folder"`
	Host   string `long:"host" value-name:"HOST" description:"Work on this registered host"`
	Cwd    string `long:"cwd" unquote:"false" value-name:"DIR" description:"Work in this folder"`
}

// A site is a folder on a host. On another host the folder may be unknown.
type site struct{ host, cwd string }

func (f siteFlags) site(ctx context.Context, tool *cli.Tool) (s site, err error) {
	s = site{hosts.Name(f.Host), f.Cwd}
	if f.Thread != "" && f.Host != "" {
		return s, fault.Usage.Errorf("give --thread or --host, not both")
	} else if f.Thread != "" {
		if s, err = siteOf(ctx, tool, f.Thread); err != nil {
			return s, err
		}
		s.cwd = cmp.Or(f.Cwd, s.cwd)
	}
	switch {
	case s.host == address.Cloud || s.host == address.Pty:
		return s, fault.Unsupported.Errorf("cx cannot run commands or read files on the host %q", s.host)
	case s.host == address.Local:
		if s.cwd, err = filepath.Abs(s.cwd); err != nil {
			return s, err
		}
		s.cwd, err = filepath.EvalSymlinks(s.cwd)
	case s.cwd != "" && !path.IsAbs(s.cwd):
		err = fault.Usage.Errorf("--cwd must be an absolute path on %s", s.host)
	case s.cwd != "":
		s.cwd = path.Clean(s.cwd)
	}
	return s, err
}

func siteOf(ctx context.Context, tool *cli.Tool, arg string) (s site, err error) {
	err = withThread(ctx, tool, arg, func(thread hosts.Thread) error {
		described, err := thread.Source.Describe(ctx, thread.Address.Name)
		if err == nil {
			s = site{thread.Address.Host, described.Cwd}
		}
		return err
	})
	return s, err
}

// runRemotely runs a command under another host's sandbox, and writes its output
// when it has ended. An error of the kind [fault.Unknown] means that it may still run.
func (s site) runRemotely(ctx context.Context, tool *cli.Tool, argv []string, timeout time.Duration, output io.Writer) (status int, err error) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM) // cx-remote then has the host end the command
	defer stop()
	args := []string{"exec"}
	if s.cwd != "" {
		args = append(args, "--cwd="+s.cwd)
	}
	if timeout > 0 {
		args = append(args, "--timeout="+timeout.String())
	}
	ran, err := cli.Ask[*record.Command](ctx, tool.Home.Environ(), nil, "cx-remote", append(append(args, s.host, "--"), argv...)...)
	if ran == nil || ran.Exit == nil {
		return 0, cmp.Or(err, fault.Unknown.Errorf("%s did not say how the command ended", s.host))
	}
	_, err = io.WriteString(output, ran.Output)
	return *ran.Exit, err
}

// scanFiles hashes files on a host. Earlier gives what is known of local files.
func scanFiles(ctx context.Context, tool *cli.Tool, host string, files tree.Selection, earlier func() *tree.Snapshot) (*tree.Snapshot, error) {
	if host == address.Local {
		state, _ := filepath.EvalSymlinks(tool.Home.State()) // if it does not exist, there is nothing to skip
		return tree.Scan(ctx, files, state, earlier)
	}
	var output tail
	if _, err := (site{host, files.Cwd}).runRemotely(ctx, tool, files.Command(), 0, &output); err != nil {
		return nil, err
	}
	return tree.Parse(output.String())
}

func nothingKnown() *tree.Snapshot { return &tree.Snapshot{} }

// tail is a writer that keeps the end of what it gets.
type tail struct{ kept []byte }

const tailBytes = 32 << 10

func (t *tail) Write(p []byte) (int, error) {
	t.kept = append(t.kept, p...)
	if len(t.kept) > 2*tailBytes {
		t.kept = append(t.kept[:0], t.kept[len(t.kept)-tailBytes:]...)
	}
	return len(p), nil
}

func (t *tail) String() string { return string(t.kept[max(0, len(t.kept)-tailBytes):]) }
