package bench

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// stat picks a process's name, and its user and system time in hundredths of a second.
var stat = regexp.MustCompile(`^\d+ \((.*)\)(?: \S+){11} (\d+) (\d+)`)

type usage struct {
	program string
	time    time.Duration
}

// processorTimes returns what each of the machine's processes has used so far.
func (r *rig) processorTimes() map[string]usage {
	files, err := filepath.Glob("/proc/[0-9]*/stat")
	r.Must(err)
	used := map[string]usage{}
	for _, file := range files {
		content, _ := os.ReadFile(file) // The process may have ended.
		if found := stat.FindSubmatch(content); found != nil {
			for _, field := range found[2:] {
				hundredths, err := strconv.Atoi(string(field))
				r.Must(err)
				used[file] = usage{string(found[1]), used[file].time + time.Duration(hundredths)*10*time.Millisecond}
			}
		}
	}
	return used
}

// timed returns how long work took, and logs which programs had the cores meanwhile.
func (r *rig) timed(work func()) time.Duration {
	r.b.Helper()
	before, started := r.processorTimes(), time.Now()
	work()
	took := time.Since(started)

	shares, idle := map[string]float64{}, 100.0
	for process, used := range r.processorTimes() {
		share := 100 * (used.time - before[process].time).Seconds() / took.Seconds() / float64(runtime.NumCPU())
		shares[used.program] += share
		idle -= share
	}
	var busy []string
	for _, name := range slices.SortedFunc(maps.Keys(shares), func(a, b string) int { return cmp.Compare(shares[b], shares[a]) }) {
		if shares[name] >= 0.5 {
			busy = append(busy, fmt.Sprintf("%s %.0f%%", name, shares[name]))
		}
	}
	r.b.Logf("%.1f s: %s, idle %.0f%%", took.Seconds(), strings.Join(busy, ", "), max(idle, 0))
	return took
}
