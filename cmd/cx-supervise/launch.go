package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"cx/lib/address"
	"cx/lib/cli"
	"cx/lib/fault"
	"cx/lib/gate"
	"cx/lib/ident"
	"cx/lib/record"
)

// brief holds the flags that shape an agent's prompt.
type brief struct {
	UsePath bool `long:"use-path" description:"Use the cx on PATH, not a saved copy"`
	permissions
}

type permissions struct {
	Approves bool `long:"allow-approvals" description:"Let the agent answer approvals and questions"`
}

// launcher holds the flags of the commands that run an agent.
type launcher struct {
	ownsSignals
	brief
	Agent string `long:"agent" default:"claude" value-name:"AGENT" description:"claude or codex"`
}

type startCommand struct {
	launcher
	Args struct {
		Thread string   `positional-arg-name:"THREAD" required:"yes"`
		Rest   []string `positional-arg-name:"POLICY -- ARGS"`
	} `positional-args:"yes"`
}

func (c *startCommand) Run(ctx context.Context, tool *cli.Tool) error {
	policy, agentArgs, err := splitAtDashes(c.Args.Rest)
	if err != nil {
		return err
	}
	job, err := agentJob(ctx, tool, c.Args.Thread, policy)
	if err != nil {
		return err
	}
	return c.launch(ctx, tool, job, agentArgs)
}

type promptCommand struct {
	brief
	Args struct {
		Thread string `positional-arg-name:"THREAD" required:"yes"`
		Policy string `positional-arg-name:"POLICY"`
	} `positional-args:"yes"`
}

func (c *promptCommand) Run(ctx context.Context, tool *cli.Tool) error {
	job, err := agentJob(ctx, tool, c.Args.Thread, c.Args.Policy)
	if err != nil {
		return err
	}
	return c.print(ctx, tool, job)
}

type orchestrateCommand struct {
	launcher
	Project string `long:"project" unquote:"false" value-name:"PROJECT" description:"Make the threads in this project"`
	Cwd     string `long:"cwd" unquote:"false" value-name:"DIR" description:"Make them in this folder, by default the current one"`
	Print   bool   `long:"print" description:"Only print the prompt"`
	Args    struct {
		Rest []string `positional-arg-name:"GOAL -- ARGS" required:"1"`
	} `positional-args:"yes"`
}

func (c *orchestrateCommand) Run(ctx context.Context, tool *cli.Tool) error {
	goal, agentArgs, err := splitAtDashes(c.Args.Rest)
	if err != nil {
		return err
	}
	job, err := leadJob(ctx, tool, goal, c.Project, c.Cwd)
	if err != nil {
		return err
	} else if c.Print {
		return c.print(ctx, tool, job)
	}
	return c.launch(ctx, tool, job, agentArgs)
}

// splitAtDashes parts a text from the agent's arguments. The flag parser has
// dropped the "--" between them, so it is found in the command line.
func splitAtDashes(rest []string) (text string, agentArgs []string, err error) {
	if dashes := slices.Index(os.Args, "--"); dashes >= 0 {
		own := max(0, len(rest)-len(os.Args[dashes+1:]))
		rest, agentArgs = rest[:own], rest[own:]
	}
	if len(rest) > 1 {
		return "", nil, fault.Usage.Errorf("extra argument %q; quote the text, and put -- before the agent's arguments", rest[1])
	}
	return strings.Join(rest, ""), agentArgs, nil
}

func newName(role gate.Role) string { return string(role) + "-" + ident.Random(8) }

func (b *brief) print(ctx context.Context, tool *cli.Tool, j *job) error {
	prompt, err := b.prompt(ctx, tool.Home, j)
	if err == nil {
		_, err = io.WriteString(tool.Out.Raw(), prompt)
	}
	return err
}

func (l *launcher) launch(ctx context.Context, tool *cli.Tool, j *job, agentArgs []string) error {
	agent := gate.Normal(l.Agent)
	if agent != "claude" && agent != "codex" {
		return fault.Usage.Errorf("unknown --agent %q; choose claude or codex, or give any other agent the text of cx-supervise prompt", l.Agent)
	} else if _, err := exec.LookPath(agent); err != nil {
		return fault.NotFound.Errorf("%s is not on PATH; install it, or choose another --agent", agent)
	}
	prompt, err := l.prompt(ctx, tool.Home, j)
	if err != nil {
		return err
	}
	leave, err := attachLauncher(ctx, tool.Home, gate.Supervisor{
		Name: j.Name, Role: j.Role, Thread: j.Thread, About: record.Preview(j.Text), Parent: gate.Self(), Approves: j.Approves,
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "%s: started %s; to switch it off: %[1]s pause %[2]s\n", tool.Name, j.Name)
	status, err := runChild(ctx, agentCommand(tool, agent, j, agentArgs, prompt))
	if err := errors.Join(err, leave()); err != nil {
		return err
	}
	return cli.Exit(status)
}

func agentCommand(tool *cli.Tool, agent string, j *job, args []string, prompt string) *exec.Cmd {
	argv := append([]string{agent}, args...)
	if agent == "codex" {
		// Codex may hand its commands a bare environment. Any -c also keeps it off
		// the shared server, where they would run with no identity, or where a server
		// that it started would lend this one to the user's own threads.
		argv = append(argv, "-c", fmt.Sprintf("shell_environment_policy.set.%s=%q", gate.Variable, j.Name))
	}
	cmd := newChild(append(argv, "--", prompt)) // a flag that takes a list would swallow the prompt
	cmd.Env = append(address.WithoutSelf(tool.Home.Environ()), gate.Variable+"="+j.Name)
	if j.Binaries != "" {
		cmd.Env = append(cmd.Env, "PATH="+j.Binaries+":"+os.Getenv("PATH"))
	}
	return cmd
}

type registerCommand struct {
	permissions
	Lead bool `long:"lead" description:"Register a lead, which has no thread of its own"`
	Args struct {
		Thread string `positional-arg-name:"THREAD"`
	} `positional-args:"yes"`
}

func (c *registerCommand) Run(ctx context.Context, tool *cli.Tool) error {
	if c.Lead == (c.Args.Thread != "") {
		return fault.Usage.Errorf("give either a THREAD or --lead")
	}
	wanted := gate.Supervisor{Role: gate.Lead, Approves: c.Approves}
	if !c.Lead {
		thread, err := resolve(ctx, tool, c.Args.Thread)
		if err != nil {
			return err
		}
		wanted.Role, wanted.Thread = gate.Agent, thread.String()
	}
	wanted.Name = cmp.Or(gate.Self(), newName(wanted.Role))
	if _, err := register(ctx, tool.Home, wanted); err != nil {
		return err
	}
	return printSupervisor(tool, wanted.Name)
}
