package main

import (
	"fmt"
	"strings"
	"time"
)

// compare prints a row whose target is that ours is so many times as fast as the peer.
func (b *bench) compare(work string, target float64, ours, peer contender) error {
	results, err := b.medians(ours, peer)
	if err != nil {
		return err
	}
	ratio := float64(results[1].time) / float64(results[0].time)
	printRow(work, results[0].String(), peer.name+": "+results[1].String(),
		fmt.Sprintf("%.1fx", ratio), fmt.Sprintf("%gx", target), verdict(ratio >= target))
	return nil
}

// within prints a row for work that has no peer, whose target is a time.
func (b *bench) within(work string, limit time.Duration, ours contender) error {
	results, err := b.medians(ours)
	if err == nil {
		figure(work, results[0].String(), sample{time: limit}.String(), results[0].time <= limit)
	}
	return err
}

// figure prints a row for anything else that was measured, such as a count or a size.
func figure(work, ours, target string, met bool) { printRow(work, ours, "", "", target, verdict(met)) }

func (s sample) String() string {
	text := fmt.Sprintf("%.1f ms", s.time.Seconds()*1000)
	if s.peak > 0 {
		text += fmt.Sprintf(", %.0f MB", float64(s.peak)/1e6)
	}
	return text
}

func verdict(met bool) string {
	if met {
		return "yes"
	}
	return "**no**"
}

func printRow(cells ...string) {
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(cell, "|", `\|`)
	}
	fmt.Println("| " + strings.Join(cells, " | ") + " |")
}
