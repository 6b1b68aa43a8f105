package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/forgetest"
)

// intakeKeys take one issue a day, so that all the others wait.
const intakeKeys = `"intake": {"refine_labels": ["needs-brief"], "labels": ["agent-ready"], "daily_cap": 1},
	"agents": {"any": {"use": "command", "with": {"argv": ["sluice", "report", "brief", "A page", "--criterion", "It is there"]}}},
	"factory": {"pools": {"implement": ["any"], "review": ["any"]}}`

// backlog is a clone that has taken its issue for the day, and whose forge has some more with labels.
func (l *lab) backlog(tb testing.TB, issues int, labels ...string) folder {
	tb.Helper()
	f, repo := l.onForge(tb, []string{`{"use": "approvals"}`}, intakeKeys)
	repo.cli("init", "--yes")
	f.OpenIssue(forgetest.Alice, "The first", "Add a page.", "needs-brief")
	if once := repo.cli("conduct", "--once"); !bytes.Contains(once.stdout, []byte(`"advised"`)) {
		check(fmt.Errorf("the first issue got no brief: %s", once.stdout))
	}
	for i := range issues {
		f.OpenIssue(forgetest.Alice, fmt.Sprint("Issue ", i), string(sourceLines(10, i)), labels...)
	}
	return repo
}

// benchIntake gives processor time, since the fake takes longer for a page of a longer list. What
// a process costs with no backlog is taken off, or it would flatter the ratio.
func benchIntake(l *lab) {
	withTest(func(tb testing.TB) {
		tb.Helper()
		var subjects []subject
		var firsts []figure
		for _, issues := range []int{0, 500, 5000} {
			repo := l.backlog(tb, issues, "needs-brief")
			once := func(int) sample {
				pass := repo.cli("conduct", "--once")
				pass.wall = pass.cpu
				return pass
			}
			first := once(0)
			if waiting := bytes.Count(first.stdout, []byte(`"waiting"`)); waiting != issues {
				check(fmt.Errorf("%d issues wait, and not %d", waiting, issues))
			}
			firsts = append(firsts, figure{fmt.Sprintf("conduct --once, %d new issues", issues), first.wall, first.peakBytes})
			subjects = append(subjects, subject{fmt.Sprintf("conduct --once, %d that wait", issues), once})
		}
		for _, figures := range [][]figure{firsts, measure(5, subjects...)} {
			fmt.Printf("  %s  taken off the next two\n", figures[0])
			figures[1].wall -= figures[0].wall
			figures[2].wall -= figures[0].wall
			compare(target{ratio: 12}, figures[1], figures[2])
		}
	})
}

// benchIdle watches conductors that have nothing to do.
func benchIdle(l *lab) {
	withTest(func(tb testing.TB) {
		tb.Helper()
		names := []string{"500 open issues, none with a label", "500 issues that wait for the daily cap"}
		for i, load := range watchIdle(l.backlog(tb, 500), l.backlog(tb, 500, "needs-brief")) {
			verdict := "met"
			if load.percent >= 1 || load.residentBytes >= 100e6 {
				verdict = "MISSED"
			}
			fmt.Printf("  %-44s %s  target 1%% and 100 MB: %s\n", names[i], load, verdict)
		}
	})
}

// idleLoad is a process's share of one core, and the most memory that it has held.
type idleLoad struct {
	percent       float64
	residentBytes int64
}

func (l idleLoad) String() string {
	return fmt.Sprintf("%6.2f%% of a core %5d MB", l.percent, l.residentBytes/1e6)
}

// watchIdle runs a conductor in each repository, side by side, for four polls. It returns nil where it cannot tell their load.
func watchIdle(repos ...folder) []idleLoad {
	const settling, watched = 15 * time.Second, 2 * time.Minute
	if _, err := os.Stat("/proc/self/stat"); err != nil {
		fmt.Println("  skipped, since it needs Linux's /proc")
		return nil
	}
	var conductors []*exec.Cmd
	for _, repo := range repos {
		repo.cli("conduct", "--once")
		conductor := repo.command(repo.sluice, "conduct")
		check(conductor.Start())
		defer func() { check(conductor.Process.Kill()); _ = conductor.Wait() }() // it was killed
		conductors = append(conductors, conductor)
	}
	time.Sleep(settling)
	before, loads := make([]time.Duration, len(repos)), make([]idleLoad, len(repos))
	for i, c := range conductors {
		before[i], _ = usage(c.Process.Pid)
	}
	began := time.Now()
	for ; time.Since(began) < watched; time.Sleep(time.Second) {
		for i, c := range conductors {
			_, now := usage(c.Process.Pid)
			loads[i].residentBytes = max(loads[i].residentBytes, now)
		}
	}
	for i, c := range conductors {
		after, _ := usage(c.Process.Pid)
		loads[i].percent = 100 * float64(after-before[i]) / float64(time.Since(began))
	}
	return loads
}

// usage returns the processor time of a process and of the children that it has waited for, and its resident size.
func usage(pid int) (cpu time.Duration, residentBytes int64) {
	// These are the fields 3, 14 to 17 and 24 of proc_pid_stat(5), counted from the first after the name.
	const state, firstTime, lastTime, pages, tick = 0, 11, 14, 21, 10 * time.Millisecond
	_, rest, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)))), ") ")
	fields := strings.Fields(rest)
	if fields[state] == "Z" {
		check(errors.New("the conductor has ended"))
	}
	for _, ticks := range fields[firstTime : lastTime+1] {
		cpu += time.Duration(must(strconv.Atoi(ticks))) * tick
	}
	return cpu, int64(must(strconv.Atoi(fields[pages])) * os.Getpagesize())
}
