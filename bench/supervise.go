package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"cx/lib/appserver"
	"cx/lib/codextest"
	"cx/lib/store"
)

func init() {
	register("supervise/checkpoint", benchCheckpoint)
	register("supervise/queries", benchSuperviseQueries)
	register("supervise/rules", benchRules)
}

func benchCheckpoint(b *bench) error {
	const files, perFolder, meanBytes = 50_000, 25, 6 << 10
	tree, random := filepath.Join(b.Root, "tree"), rand.NewChaCha8([32]byte{})
	for i := range files {
		folder := filepath.Join(tree, fmt.Sprint(i/perFolder/40), fmt.Sprint(i/perFolder))
		content := make([]byte, int(rand.New(random).ExpFloat64()*meanBytes))
		_, err := random.Read(content)
		if err := errors.Join(err, os.MkdirAll(folder, 0o700), os.WriteFile(filepath.Join(folder, fmt.Sprint("file", i)), content, 0o600)); err != nil {
			return err
		}
	}
	peer := b.command("find", tree, "-type", "f", "-exec", "sha256sum", "{}", "+").named("sha256sum")
	names := 0
	first := commands("cx", func() *exec.Cmd {
		names++
		return b.Command("cx-supervise", "checkpoint", "capture", fmt.Sprint(names), "--cwd", tree)
	})
	return errors.Join(
		b.compare("checkpoint of 50,000 files, first run", 1, first, peer),
		runQuietly(b.Command("cx-supervise", "checkpoint", "run", "tests", "--cwd", tree, "--", "true")),
		b.compare("checkpoint of 50,000 files, second run", 2, b.command("cx-supervise", "checkpoint", "verify", "tests", "--cwd", tree), peer))
}

// benchSuperviseQueries has cx-supervise store one record of each kind, and
// copies each 100,000 times: with a sync for each, storing them would take minutes.
func benchSuperviseQueries(b *bench) error {
	const records, seed = 100_000, "seed-0"
	server, err := b.Serve(b.ctx)
	if err != nil {
		return err
	}
	thread, err := server.NewThread(b.ctx, appserver.ThreadStartParams{})
	if err != nil {
		return err
	}
	if _, err := server.Turn(b.ctx, thread.ID, "hello"); err != nil {
		return err
	}
	supervise := func(line string) []string { return strings.Fields(strings.ReplaceAll(line, "THREAD", thread.ID)) }
	for _, line := range []string{
		"finding create THREAD seed-0 --title A-file-stays-open --condition It-is-closed --evidence /etc/passwd",
		"instruction send THREAD Close-the-file --key seed-0", "lease acquire seed-0", "task bind --id seed-0 Build-the-site",
	} {
		if err := runQuietly(b.Command("cx-supervise", supervise(line)...)); err != nil {
			return err
		}
	}
	if err := runQuietly(b.Command("cx-send", "--log", "--key", seed, "--wait", "answered")); err != nil {
		return err
	}
	findings, instructions := "advice/"+thread.ID+"/findings", "advice/"+thread.ID+"/instructions"
	for _, folder := range []string{findings, instructions, "tasks/origins"} {
		err = errors.Join(err, multiply(b.Dir.State(folder), seed, records, false))
	}
	for _, folder := range []string{findings + "/rows", instructions + "/rows", "tasks", "journal/keys"} {
		err = errors.Join(err, multiply(b.Dir.State(folder), seed, records, true))
	}
	err = errors.Join(err, multiply(b.Dir.State("leases"), ":"+seed, records, false), multiply(b.Dir.State("leases/rows"), ":"+seed, records, true))
	for _, query := range []string{
		"finding show THREAD seed-1", "finding list THREAD", "finding stats THREAD", "instruction list THREAD",
		"task result seed-1", "task list", "lease list", "inbox list THREAD",
	} {
		name := strings.Join(strings.Fields(query)[:2], " ")
		err = errors.Join(err, b.within(name+", 100,000 records of each kind", 10*time.Millisecond, b.command("cx-supervise", supervise(query)...)))
	}
	return err
}

// multiply gives the last line of each log in a folder copies under other ids:
// in the same log, or each in the shard of its id.
func multiply(folder, id string, copies int, sharded bool) error {
	logs := store.Store[json.RawMessage]{Dir: folder, Format: 1}
	originals, err := logs.Logs()
	if err != nil {
		return err
	}
	added := map[string][]byte{}
	for _, log := range originals {
		lines, err := log.All()
		if err != nil {
			return err
		}
		for i := 1; i < copies; i++ {
			other, path := fmt.Sprint(strings.TrimSuffix(id, "0"), i), log.Path
			if sharded {
				path = logs.Shard(other).Path
			}
			added[path] = append(append(added[path], bytes.ReplaceAll(lines[len(lines)-1], []byte(id), []byte(other))...), '\n')
		}
	}
	for path, lines := range added {
		old, err := os.ReadFile(path)
		if err != nil {
			old = []byte(`{"format":1}` + "\n")
		}
		if err := os.WriteFile(path, append(old, lines...), store.FileMode); err != nil {
			return err
		}
	}
	return nil
}

func benchRules(b *bench) error {
	const events = 20_000
	checkout, err := codextest.Checkout()
	if err != nil {
		return err
	}
	var stream bytes.Buffer
	for i := range events {
		fmt.Fprintf(&stream, `{"type":"command","thread":"t%d","time":%q,"turn":"u","cursor":"c%d","command":"make %d","state":"done","exit":%d,"output":%q}`+"\n",
			i%50, time.Now().Format(time.RFC3339), i, i, i%5/4, strings.Repeat("a line of output\n", 30))
	}
	return b.within("night.toml over 20,000 events of 50 threads", time.Second, commands("cx", func() *exec.Cmd {
		cmd := b.Command("cx-supervise", "rules", filepath.Join(checkout, "docs", "examples", "night.toml"))
		cmd.Stdin = bytes.NewReader(stream.Bytes())
		return cmd
	}))
}
