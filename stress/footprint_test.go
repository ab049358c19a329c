//go:build stress && linux

package stress

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// A footprint is what a process holds at one time.
type footprint struct{ kilobytes, descriptors int }

// Pages of the program's own file come and go with the pressure on memory, so they do not count.
var anonymousMemory = regexp.MustCompile(`RssAnon:\s*(\d+)`)

func footprintOf(pid int) (f footprint, alive bool) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // a dead process has no memory
	descriptors, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	memory := anonymousMemory.FindSubmatch(status)
	if memory == nil {
		return f, false
	}
	return footprint{must(strconv.Atoi(string(memory[1]))), len(descriptors)}, true
}

// weigh samples a tool until ctx ends. It requires that the last fifth of that time
// looks like the second, by when all threads exist and the heap has found its size.
func (j *job) weigh(ctx context.Context, tool int) {
	const spareKilobytes, spareDescriptors = 3 << 10, 3
	const unswept = 5 << 10 // Go collects nothing in a heap this small, which a short night may not fill
	name, pid := j.commands[tool][0], j.latest().tools[tool].PID()
	var samples []footprint
	for pause(ctx, time.Second) {
		sample, alive := footprintOf(pid)
		if !alive {
			j.Errorf("%s: %s ended by itself", j.name, name)
			return
		}
		samples = append(samples, sample)
	}
	var fifths []footprint
	for i := range 5 {
		fifths = append(fifths, median(samples[i*len(samples)/5:(i+1)*len(samples)/5]))
	}
	j.Logf("%s: {KiB descriptors} in each fifth of the night: %v", name, fifths)
	early, late := fifths[1], fifths[4]
	if late.kilobytes > max(early.kilobytes, unswept)+spareKilobytes || late.descriptors > early.descriptors+spareDescriptors {
		j.Errorf("%s grew from %+v to %+v", name, early, late)
	}
}

func median(samples []footprint) (m footprint) {
	slices.SortFunc(samples, func(a, b footprint) int { return cmp.Compare(a.kilobytes, b.kilobytes) })
	m.kilobytes = samples[len(samples)/2].kilobytes
	slices.SortFunc(samples, func(a, b footprint) int { return cmp.Compare(a.descriptors, b.descriptors) })
	m.descriptors = samples[len(samples)/2].descriptors
	return m
}
