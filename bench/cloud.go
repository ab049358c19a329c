package main

import (
	"bufio"
	"errors"
	"fmt"
	"strings"
	"time"

	"cx/lib/cloudtest"
)

func init() { register("cloud/idle", idleTasks) }

// idleTasks counts the requests of a watch, against those of polling each task every 5 s. It runs
// the clock ten times as fast, which every wait of the watch scales with.
func idleTasks(b *bench) (err error) {
	const tasks, speedUp, span, peerPeriod = 100, 10, 3 * time.Minute, 5 * time.Second
	cloud, err := cloudtest.Start(b.Home)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cloud.Close()) }()
	watch := b.Command("cx-watch", cloud.IdleTasks(tasks)...)
	watch.Env = append(watch.Env, fmt.Sprint("CX_CLOUD_POLL=", 2*time.Second/speedUp))
	out, err := watch.StdoutPipe()
	if err != nil {
		return err
	}
	process, err := b.Start(watch)
	if err != nil {
		return err
	}
	defer process.Kill()
	for lines := bufio.NewScanner(out); !strings.Contains(lines.Text(), `"ready"`); {
		if !lines.Scan() {
			return errors.New("cx-watch ended before it was ready")
		}
	}
	opening := len(cloud.Requests())
	select {
	case <-time.After(span / speedUp):
	case <-b.ctx.Done():
		return b.ctx.Err()
	}
	if process.Exited() {
		return errors.New("cx-watch has exited")
	}
	all, polling := len(cloud.Requests()), tasks*int(span/peerPeriod)
	figure(fmt.Sprintf("requests to watch %d idle cloud tasks for %.0f minutes", tasks, span.Minutes()),
		fmt.Sprintf("%d, of which %d to start", all, opening),
		fmt.Sprintf("a tenth of %d, for polling each every %s", polling, peerPeriod), all*10 <= polling)
	return nil
}
