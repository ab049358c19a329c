package main

import (
	"errors"
	"fmt"
	"strings"
)

func init() {
	register("pty/commands", besideTmux(func(b *bench) error { return b.timePtyCases("") }))
	register("pty/crowded", besideTmux(benchPtyCrowded))
}

// ptyCase is one piece of work through each interface that has it. The terminal t
// holds a shell, c a program that reads, and o is opened and closed.
type ptyCase struct {
	command               string
	tool, arguments, want string
	tmux                  string
	before                *ptyCase // undoes the work, untimed
}

var (
	openO  = ptyCase{command: "open o cat", tmux: "new-session -d -s o cat"}
	closeO = ptyCase{command: "close o", tmux: "kill-session -t o"}
)

var ptyCases = []ptyCase{
	{openO.command, "pty_open", `{"name":"o","command":["cat"]}`, "running", openO.tmux, &closeO},
	{closeO.command, "pty_close", `{"session_id":"o"}`, `"state":"closed"`, closeO.tmux, &openO},
	{"list", "pty_list", `{}`, "running", "list-sessions", nil},
	{"", "pty_observe", `{"session_id":"t"}`, "idle", "display-message -p -t t #{pane_current_command}", nil},
	{"resize c 100x30", "", "", "", "resize-window -t c -x 100 -y 30", nil},
	{"send c hello", "pty_send", `{"session_id":"c","text":"hello"}`, "sent", "send-keys -t c hello Enter", nil},
	{"key c Enter", "pty_key", `{"session_id":"c","key":"Enter"}`, "cursor", "send-keys -t c Enter", nil},
	{"screen t", "pty_read", `{"session_id":"t","screen":true}`, "bash", "capture-pane -p -t t", nil},
	{"read t --last 50", "pty_read", `{"session_id":"t","full":true,"lines":50}`, "bash", "capture-pane -p -t t -S -10", nil},
	{"read t", "pty_read", `{"session_id":"t","full":true}`, "bash", "", nil},
	{"run t true", "pty_run", `{"session_id":"t","command":"true"}`, `"exit":0`, "", nil},
	{"wait t --prompt", "pty_read", `{"session_id":"t","wait":true}`, "prompt", "", nil},
}

// benchPtyCrowded times the cases with 200 terminals open and 16 MB in the log of t.
func benchPtyCrowded(b *bench) error {
	for i := range 200 {
		name := fmt.Sprint("n", i)
		defer b.closePty(name)
		if err := b.openBoth(name, "cat"); err != nil {
			return err
		}
	}
	const fill = "seq -f '%.0f is a line of the build log, of a usual length' 300000"
	_, errOurs := b.pty("run", "t", fill, "--check")
	_, errPeer := b.tmuxRun(fill).run()
	return errors.Join(errOurs, errPeer, b.timePtyCases(", 200 terminals and a full log"))
}

func (b *bench) timePtyCases(setting string) error {
	defer b.closePty("c")
	defer b.closePty("o")
	client, err := b.mcp()
	if err = errors.Join(err, b.openBoth("c", "cat")); err != nil {
		return err
	}
	for _, c := range ptyCases {
		if err := b.timePtyCase(c, client, setting); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) timePtyCase(c ptyCase, client *mcpClient, setting string) error {
	var all []contender
	add := func(name string, timed contender) {
		all = append(all, contender{name: name, run: func() (sample, error) {
			if c.before != nil { // each fails if there is nothing to undo
				_, _ = b.pty(strings.Fields(c.before.command)...)
				_ = b.tmux(strings.Fields(c.before.tmux)...).Run()
			}
			return timed.run()
		}})
	}
	if c.command != "" {
		add("`cx-pty "+c.command+"`", b.command("cx-pty", strings.Fields(c.command)...))
	}
	if c.tool != "" {
		add("`"+c.tool+" "+c.arguments+"`", client.tool(c.tool, c.arguments, c.want))
	}
	ours := len(all)
	if c.tmux != "" {
		add("tmux", b.tmuxCall(strings.Fields(c.tmux)...))
	}
	results, err := b.medians(all...)
	if err != nil {
		return err
	}
	for i, result := range results[:ours] {
		if c.tmux == "" {
			printRow(all[i].name+setting, result.String(), "", "", "", "")
			continue
		}
		ratio := float64(results[ours].time) / float64(result.time)
		printRow(all[i].name+setting, result.String(), "tmux: "+results[ours].String(), fmt.Sprintf("%.1fx", ratio), "2x", verdict(ratio >= 2))
	}
	return nil
}
