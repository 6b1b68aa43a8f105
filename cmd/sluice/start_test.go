package main

import (
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"runtime/metrics"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Every command, hook and helper pays for the variables of every package.
func TestStart_OurPackagesAllocateLittle(t *testing.T) {
	const mostBytes = 96 << 10
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), self, "version")
	cmd.Args[0], cmd.Env = "sluice", append(os.Environ(), "GODEBUG=inittrace=1")
	trace, err := cmd.CombinedOutput()
	require.NoError(t, err, string(trace))

	total, report := 0, ""
	for _, line := range regexp.MustCompile(`init \S+/sluice/(?:host|store|runtime|sdk)\S* .* (\d+) bytes.*\n`).FindAllStringSubmatch(string(trace), -1) {
		size, _ := strconv.Atoi(line[1])
		total, report = total+size, report+line[0]
	}
	require.Positive(t, total)
	assert.Less(t, total, mostBytes, "use lazy.Regexp or sync.OnceValue:\n%s", report)
}

func TestStart_AFrequentCommandIsBuiltAlone(t *testing.T) {
	for name := range frequent {
		alone := newApp().rootFor([]string{name}).Commands()
		require.Len(t, alone, 1)
		among, _, err := newApp().rootCommand().Find([]string{name})
		require.NoError(t, err)
		assert.Equal(t, among.UsageString(), alone[0].UsageString())
	}
}

func TestStart_OnlyTheFirstCollectionIsPostponed(t *testing.T) {
	t.Setenv("GOGC", "")
	percent := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	usual := percent()
	runtime.GC()
	postponeCollection()
	require.EqualValues(t, 800, percent())
	runtime.GC()
	require.Eventually(t, func() bool { return percent() == usual }, time.Minute, time.Millisecond)
}
