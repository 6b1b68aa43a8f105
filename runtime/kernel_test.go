package runtime

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// Far more passes through the kernel than it has room for, and no block harms another.
func TestKernel_ReusesWhatIsFreed(t *testing.T) {
	memory, err := newArena(1<<20, func() { t.Fatal("out of memory") })
	require.NoError(t, err)
	defer memory.release()
	k := kernel{memory: memory.kernel()}

	random := rand.New(rand.NewPCG(1, 2))
	var live [16]struct {
		handle  uint64
		content []byte
	}
	for i := range 2000 {
		slot := &live[random.IntN(len(live))]
		require.Equal(t, string(slot.content), k.take(slot.handle))
		require.Empty(t, k.block(slot.handle))
		slot.content = bytes.Repeat([]byte{byte(i)}, random.IntN(20_000))
		slot.handle = k.put(slot.content)
	}
}

func TestKernel_RefusesAnySizePastTheLimit(t *testing.T) {
	refusals := 0
	memory, err := newArena(1<<20, func() { refusals++ })
	require.NoError(t, err)
	defer memory.release()
	k := kernel{memory: memory.kernel()}
	k.alloc(1)
	for _, size := range []uint64{1 << 20, 1 << 32, 1 << 63, 1<<64 - 1} {
		require.Zero(t, k.alloc(size))
		require.Empty(t, k.memory.view(span{blockOverhead, size}))
	}
	require.Equal(t, 4, refusals)
}
