package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"

	"cx/lib/appserver"
	"cx/lib/codextest"
)

func init() { register("suite", benchSuite) }

// localQueries are timed on a small home and on a large one. The thread "api" is the same in both.
var localQueries = []string{
	"cx-read", "cx-read --status crashed", "cx-read api --last 50", "cx-read ID --last 50", "cx-read . --answer",
	"cx-read ID --format html", "cx-read --grep segfault",
	"cx-watch ID --once", "cx-watch --all --once", "cx-watch --board --once",
	"cx-send ID hello --dry-run", "cx-send --log --key first", "cx-send --log ID",
	"cx-supervise list", "cx-supervise finding list ID", "cx-supervise lease list", "cx-supervise task list", "cx-supervise inbox list ID",
	"cx-repair check ID", "cx-repair slim --dry-run ID",
	"cx-remote list", "cx-pty list",
}

// benchSuite shows what each query costs, and how that grows with the home.
func benchSuite(large *bench) error {
	neighbour, err := large.Neighbour(filepath.Join(large.Root, "small"))
	if err != nil {
		return err
	}
	small := &bench{neighbour, large.ctx}
	smallID, err := small.furnish(func(m *mould) error { _, err := m.castYear(20, 60_000); return err })
	if err != nil {
		return err
	}
	var odd []oddThread
	largeID, err := large.furnish(func(m *mould) (err error) { odd, err = m.castLargeHome(); return err })
	if err != nil {
		return err
	}
	const limit = 10 * time.Millisecond
	for _, query := range localQueries {
		on := func(b *bench, id string) contender {
			words := strings.Fields(strings.ReplaceAll(query, "ID", id))
			c := b.command(words[0], words[1:]...)
			c.weigh = nil
			return c
		}
		results, err := large.medians(on(small, smallID), on(large, largeID))
		if err != nil {
			return err
		}
		printRow("`"+query+"`, small home", results[0].String(), "on the large home: "+results[1].String(), "", "10 ms", verdict(results[0].time <= limit))
	}
	for _, thread := range odd {
		err = errors.Join(err, large.timeOddThread(thread))
	}
	return err
}

// furnish lets fill cast threads, and then has Codex run the thread that the queries name.
func (b *bench) furnish(fill func(*mould) error) (id string, err error) {
	m, err := b.mould()
	if err != nil {
		return "", err
	}
	// A server would index every thread that it finds, so it ends before they are cast.
	server, err := b.Serve(b.ctx)
	if err != nil {
		return "", err
	}
	thread, err := server.NewThread(b.ctx, appserver.ThreadStartParams{})
	if err != nil {
		return "", err
	}
	if _, err := appserver.ThreadSetName.Call(b.ctx, server.Client, appserver.ThreadSetNameParams{ThreadID: thread.ID, Name: "api"}); err != nil {
		return "", err
	}
	text := strings.Repeat("comment: Looking.; run: seq 100; ", 10) + "say: Done."
	if err := runQuietly(b.Command("cx-send", thread.ID, text, "--key", "first", "--wait", "answered")); err != nil {
		return "", err
	}
	if err := errors.Join(server.Stop(b.ctx), fill(m)); err != nil {
		return "", err
	}
	return thread.ID, os.Chtimes(thread.Path, time.Now(), time.Now())
}

// An oddThread is shaped unlike those that the readers were tuned on.
type oddThread struct {
	codextest.Thread
	shape string
}

// castLargeHome writes 20,000 threads and 5 GB of history, of which what is
// older than a week is compressed, and a journal of 100,000 messages.
func (m *mould) castLargeHome() ([]oddThread, error) {
	const threads, threadSize, oddSize = 20_000, 160_000, 200 * megabyte
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest))
	if err != nil {
		return nil, err
	}
	m.store = func(path string, content []byte, at time.Time) (string, []byte) {
		if time.Since(at) < 7*24*time.Hour {
			return path, content
		}
		return path + ".zst", encoder.EncodeAll(content, nil)
	}
	prose := m.prose(2 << 20)
	m.prose = func(int) string { return prose }
	if _, err := m.castYear(threads, threadSize); err != nil {
		return nil, err
	}
	japanese := *m
	japanese.prose = func(size int) string {
		return strings.Repeat(`設定を読み込めません。\n 依存関係を確認しています… `, size/70)
	}
	tiny := m.withTurn(slices.DeleteFunc(slices.Clone(m.turn), func(line []byte) bool { return len(line) > 450 }))
	images := m.withTurn(append(slices.Clone(m.turn), fmt.Appendf(nil,
		`{"ordinal":0,"type":"response_item","payload":{"type":"message","role":"user","content":[{"type":"input_image","image_url":"%s"}]}}`+"\n",
		bytes.Repeat([]byte("iVBORw0K"), 250_000))))
	var odd []oddThread
	for i, cast := range []struct {
		shape string
		*mould
		age time.Duration
	}{{"tiny lines", tiny, time.Hour}, {"Japanese", &japanese, time.Hour}, {"images", images, time.Hour}, {"compressed", m, 240 * time.Hour}} {
		thread, err := cast.cast(time.Now().Add(-cast.age-time.Duration(i)*time.Second), oddSize)
		if err != nil {
			return nil, err
		}
		odd = append(odd, oddThread{thread, cast.shape})
	}
	forks, err := m.castForks(200, megabyte)
	return append(odd, oddThread{forks, "200 forks deep"}), errors.Join(err, fillJournal(m.bench, 100_000))
}

// castForks writes threads of which each is a fork of the one before, and returns the last.
func (m *mould) castForks(depth, size int) (last codextest.Thread, err error) {
	fork := *m
	for i := range depth {
		if last, err = fork.cast(time.Now().Add(-2*time.Hour+time.Duration(i)*time.Second), size); err != nil {
			return last, err
		}
		content, err := os.ReadFile(last.Path)
		if err != nil {
			return last, err
		}
		base := fmt.Appendf(nil, `"history_base":{"thread_id":%q,"end_ordinal_exclusive":%d,"end_byte_offset":%d},"history_mode"`,
			last.ID, bytes.Count(content, []byte("\n")), len(content))
		fork.header = bytes.Replace(m.header, []byte(`"history_mode"`), base, 1)
	}
	return last, nil
}

func (b *bench) timeOddThread(thread oddThread) error {
	results, err := b.medians(b.command("cx-read", thread.ID), b.command("cx-read", thread.ID, "--last", "50"))
	if err == nil {
		printRow("all events of 200 MB, "+thread.shape, results[0].String(), "its `--last 50`: "+results[1].String(), "", "64 MB", verdict(results[0].peak <= 64*megabyte))
	}
	return err
}
