package main

import (
	"cmp"
	"context"
	_ "embed"
	"os"
	"path/filepath"
	"strings"

	"cx/lib/cli"
	"cx/lib/fault"
	"cx/lib/gate"
	"cx/lib/home"
	"cx/lib/record"
)

var (
	//go:embed prompts/agent.txt
	agentPrompt string
	//go:embed prompts/lead.txt
	leadPrompt string
	//go:embed prompts/common.txt
	commonPrompt string
)

const defaultPolicy = "Speak up only for what would cost the user real time: work that drifts from what they asked, " +
	"a responsibility put in the wrong place, more machinery than the job needs, a loop that gets nowhere, or a claim of success with no proof."

// longestBrief keeps the prompt within what one argument may hold.
const longestBrief = 30000

// A job is what an agent is asked to do.
type job struct {
	Name     string
	Role     gate.Role
	Thread   string // for an agent
	Where    string // for a lead: the flag that places its threads
	Text     string // the policy or the goal
	Approves bool
	Binaries string // the saved copy, if any
}

func agentJob(ctx context.Context, tool *cli.Tool, arg, policy string) (*job, error) {
	policy = cmp.Or(strings.TrimSpace(policy), defaultPolicy)
	if err := tidy("the policy", &policy, longestBrief); err != nil {
		return nil, err
	}
	thread, err := resolve(ctx, tool, arg)
	return &job{Name: newName(gate.Agent), Role: gate.Agent, Thread: thread.String(), Text: policy}, err
}

func leadJob(ctx context.Context, tool *cli.Tool, goal, project, cwd string) (*job, error) {
	if err := tidy("the goal", &goal, longestBrief); err != nil {
		return nil, err
	}
	j := &job{Name: newName(gate.Lead), Role: gate.Lead, Text: goal}
	if project != "" && cwd != "" {
		return nil, fault.Usage.Errorf("give --project or --cwd, not both")
	} else if project != "" {
		// A wrong name should fail now, and not when the agent has made its plan.
		j.Where = "--project " + record.ShellWord(project)
		_, err := send(ctx, tool, &record.Message{New: true, Text: goal, DryRun: true, NewThread: record.NewThread{Project: project}})
		return j, err
	}
	folder, err := filepath.Abs(cwd)
	if err == nil {
		_, err = os.Stat(folder + "/")
	}
	j.Where = "--cwd " + record.ShellWord(folder)
	return j, err
}

// prompt completes a job, and returns its prompt.
func (b *brief) prompt(ctx context.Context, dir home.Dir, j *job) (_ string, err error) {
	j.Approves = b.Approves
	export := "export CODEX_HOME=" + record.ShellWord(string(dir)) + " " + gate.Variable + "=" + j.Name
	if !b.UsePath {
		if j.Binaries, err = pin(ctx, dir); err != nil {
			return "", err
		}
		export += " PATH=" + record.ShellWord(j.Binaries) + `:"$PATH"`
	}
	text, registerFlags := agentPrompt, ""
	approvals := "Never answer an approval or a question: tell the user that one waits."
	if j.Role == gate.Lead {
		text = leadPrompt
	}
	if j.Approves {
		registerFlags = " --allow-approvals"
		approvals = "The user lets you answer approvals with cx-send --approve ID or --deny ID, and questions with --reply ID TEXT. When in doubt, leave it to them."
	}
	return strings.NewReplacer(
		"{thread}", record.ShellWord(j.Thread), "{where}", j.Where, "{text}", j.Text, "{name}", j.Name,
		"{cursors}", `"$CODEX_HOME"/cx/supervisors/`+j.Name+".cursors",
		"{export}", export, "{approvals}", approvals, "{register flags}", registerFlags,
	).Replace(strings.Replace(text, "{common}\n", commonPrompt, 1)), nil
}
