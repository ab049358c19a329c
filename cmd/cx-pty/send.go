package main

import (
	"context"
	"strings"
	"time"
	"unicode"

	"cx/cmd/cx-pty/internal/keys"
	"cx/cmd/cx-pty/internal/terminal"
	"cx/lib/cli"
	"cx/lib/display"
	"cx/lib/fault"
	"cx/lib/record"
)

// sendPatience is how long input waits for a program that is not reading.
const sendPatience = 30 * time.Second

// typing says how text is to be typed.
type typing struct {
	NoEnter bool `long:"no-enter" description:"Press no Enter afterwards"`
	Paste   bool `long:"paste" description:"Paste even a single line, if the program takes pastes"`
	Raw     bool `long:"raw" description:"Pass the bytes on as they are, control characters too"`
}

type sendCommand struct {
	typing
	Timeout time.Duration `long:"timeout" value-name:"DURATION" default:"30s" description:"Give up if the program does not take the text"`
	Args    struct {
		Name string `positional-arg-name:"NAME" required:"yes"`
		Text string `positional-arg-name:"TEXT" required:"yes"`
	} `positional-args:"yes"`
}

func (c *sendCommand) Run(ctx context.Context, tool *cli.Tool) error {
	t, err := terminal.Named(tool.Home, c.Args.Name)
	if err != nil {
		return err
	}
	text, err := textArgument(tool, c.Args.Text, c.Raw)
	if err != nil {
		return err
	}
	ctx, cancel := cli.WithTimeout(ctx, c.Timeout)
	defer cancel()
	sent, err := sendText(ctx, t, text, c.typing)
	if err != nil {
		return err
	}
	return tool.Out.Write(sent)
}

func sendText(ctx context.Context, t *terminal.Terminal, text string, how typing) (*sentRecord, error) {
	if !how.Raw {
		state, err := t.State(ctx)
		if err != nil {
			return nil, err
		}
		if text, err = how.spell(text, state); err != nil {
			return nil, err
		}
	}
	if !how.NoEnter {
		text += "\r"
	}
	return sendBytes(ctx, t, []byte(text))
}

// spell returns the bytes that a keyboard, or a paste, would send for text.
func (how typing) spell(text string, state *terminal.State) (string, error) {
	text = strings.NewReplacer("\r\n", "\r", "\n", "\r").Replace(text)
	if !how.NoEnter {
		text = strings.TrimSuffix(text, "\r")
	}
	for _, r := range text {
		if unicode.IsControl(r) && r != '\r' && r != '\t' {
			return "", fault.BadInput.Errorf("the text holds the control character %U; nothing was typed: press a key such as C-c by its name, or send raw bytes", r)
		}
	}
	// A line editor would take a tab for completion, and leave later lines to whatever the first one starts.
	body := strings.TrimSuffix(text, "\r")
	if keyboard := state.Keyboard; keyboard.BracketedPaste && (how.Paste || !keyboard.AltScreen && strings.ContainsAny(body, "\r\t")) {
		return "\x1b[200~" + body + "\x1b[201~" + text[len(body):], nil
	}
	return text, nil
}

type keyCommand struct {
	Args struct {
		Name string   `positional-arg-name:"NAME" required:"yes"`
		Keys []string `positional-arg-name:"KEY" required:"1"`
	} `positional-args:"yes"`
}

func (c *keyCommand) Run(ctx context.Context, tool *cli.Tool) error {
	t, err := terminal.Named(tool.Home, c.Args.Name)
	if err != nil {
		return err
	}
	sent, err := pressKeys(ctx, t, c.Args.Keys)
	if err != nil {
		return err
	}
	return tool.Out.Write(sent)
}

func pressKeys(ctx context.Context, t *terminal.Terminal, names []string) (*sentRecord, error) {
	ctx, cancel := cli.WithTimeout(ctx, sendPatience)
	defer cancel()
	state, err := t.State(ctx)
	if err != nil {
		return nil, err
	}
	var data []byte
	for _, name := range names {
		key, err := keys.Encode(name, state.Keyboard.AppCursor)
		if err != nil {
			return nil, err
		}
		data = append(data, key...)
	}
	return sendBytes(ctx, t, data)
}

// sentRecord does not repeat the input, which may be a password.
type sentRecord struct {
	Thread     string `json:"thread"`
	Foreground string `json:"foreground" jsonschema:"the program that was in the foreground"`
	Cursor     string `json:"cursor" jsonschema:"the end of the output just before"`
}

func sendBytes(ctx context.Context, t *terminal.Terminal, data []byte) (*sentRecord, error) {
	before, err := t.Write(ctx, data)
	if err != nil {
		return nil, err
	}
	return &sentRecord{t.Address(), before.Foreground.Name, before.Cursor()}, nil
}

func (*sentRecord) Type() record.Type { return "sent" }

func (r *sentRecord) Show(p *display.Printer) {
	p.Line(display.Dim.Sprintf("sent to %s at cursor %s", r.Foreground, r.Cursor))
}
