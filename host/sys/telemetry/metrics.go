package telemetry

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
)

// bounds are the upper ends of a histogram's buckets, in seconds.
var bounds = [...]float64{0.004, 0.016, 0.064, 0.256, 1.024, 4.096, 16.384, 65.536, 262.144, 1048.576, 4194.304}

type histogram struct {
	within [len(bounds)]int
	count  int
	sum    float64
}

// durations holds a histogram for each kind and set of labels.
type durations struct {
	mu     sync.Mutex
	byKind map[Kind]map[string]histogram
}

func (d *durations) observe(kind Kind, name, outcome string, took time.Duration) {
	labels := label("name", name) + "," + label("outcome", outcome)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.byKind[kind] == nil {
		d.byKind[kind] = map[string]histogram{}
	}
	h := d.byKind[kind][labels]
	h.count, h.sum = h.count+1, h.sum+took.Seconds()
	for i, bound := range bounds {
		if took.Seconds() <= bound {
			h.within[i]++
		}
	}
	d.byKind[kind][labels] = h
}

func (d *durations) print(page *bytes.Buffer) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, kind := range slices.Sorted(maps.Keys(d.byKind)) {
		name := "sluice_" + string(kind) + "_seconds"
		fmt.Fprintf(page, "# HELP %s How long each took, by name and outcome.\n# TYPE %[1]s histogram\n", name)
		for _, labels := range slices.Sorted(maps.Keys(d.byKind[kind])) {
			h := d.byKind[kind][labels]
			for i, bound := range bounds {
				fmt.Fprintf(page, "%s_bucket{%s,le=\"%g\"} %d\n", name, labels, bound, h.within[i])
			}
			fmt.Fprintf(page, "%s_bucket{%s,le=\"+Inf\"} %d\n", name, labels, h.count)
			fmt.Fprintf(page, "%s_sum{%s} %g\n%[1]s_count{%[2]s} %[4]d\n", name, labels, h.sum, h.count)
		}
	}
}

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func label(name, value string) string {
	return name + `="` + labelEscaper.Replace(strings.ToValidUTF8(value, "\ufffd")) + `"`
}

// Gauge is a number as it stands, with perhaps a status that it is of. Gauges of one name
// must follow one another.
type Gauge struct {
	Name, Help, Status string
	Value              int
}

func printGauges(page *bytes.Buffer, prefix string, gauges []Gauge) {
	for i, g := range gauges {
		name := prefix + g.Name
		if i == 0 || gauges[i-1].Name != g.Name {
			fmt.Fprintf(page, "# HELP %s %s\n# TYPE %[1]s gauge\n", name, g.Help)
		}
		if g.Status != "" {
			name += "{" + label("status", g.Status) + "}"
		}
		fmt.Fprintln(page, name, g.Value)
	}
}

// Metrics returns the handler for Prometheus, which calls read for each scrape.
func (r *Recorder) Metrics(read func() []Gauge) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		var page bytes.Buffer
		r.durations.print(&page)
		printGauges(&page, "sluice_", read())
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		printGauges(&page, "", []Gauge{ // by the names that other Go programs use
			{Name: "go_goroutines", Help: "Goroutines that exist.", Value: runtime.NumGoroutine()},
			{Name: "go_memstats_heap_alloc_bytes", Help: "Bytes of the heap in use.", Value: int(memory.HeapAlloc)},
			{Name: "go_memstats_sys_bytes", Help: "Bytes that Go has from the system.", Value: int(memory.Sys)},
			{Name: "process_start_time_seconds", Help: "When the process began to serve, in Unix time.", Value: int(r.began.Unix())},
		})
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_, _ = page.WriteTo(w) // only the scraper can fail, and knows it
	})
}
