//go:build unix

package filetx

import (
	"cmp"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/soak"
)

// model is a tree that plans' operations change at once. Its names of folders
// and of files are disjoint, so the only refusals are those of Move.
type model struct {
	tree
	random *rand.Rand
}

func (m model) folderName() string {
	return path.Join([]string{"a", "b", "c d"}[m.random.IntN(3)], []string{"", "", "a", "a/é"}[m.random.IntN(4)])
}

func (m model) fileName() string {
	return path.Join([]string{"", m.folderName(), m.folderName()}[m.random.IntN(3)], []string{"x", `"y"`}[m.random.IntN(2)])
}

func (m model) under(dir string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.tree)), func(name string) bool { return !strings.HasPrefix(name, dir+"/") })
}

func (m model) set(name, value string) {
	m.tree[name] = value
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		m.tree[dir] = "777/"
	}
}

// step does one random operation to both the model and the plan.
func (m model) step(t *testing.T, p *Plan, before tree) {
	t.Helper()
	name, dir := m.fileName(), m.folderName()
	switch m.random.IntN(7) {
	case 0, 1, 2:
		content := []string{"", "one\n", "two\r\n", "\x00\xff"}[m.random.IntN(4)]
		perm := []uint64{0o644, 0o755}[m.random.IntN(2)]
		require.NoError(t, p.Write(name, []byte(content), fs.FileMode(perm)))
		mode, _, _ := strings.Cut(cmp.Or(m.tree[name], before[name], strconv.FormatUint(perm, 8)), ":")
		m.set(name, mode+":"+content)
	case 3:
		require.NoError(t, p.Remove(name))
		delete(m.tree, name)
	case 4:
		require.NoError(t, p.Prune(dir))
		if len(m.under(dir)) == 0 {
			delete(m.tree, dir)
		}
	case 5:
		content, err := p.Read(name)
		_, want, exists := strings.Cut(m.tree[name], ":")
		require.Equal(t, exists, err == nil)
		require.Equal(t, want, string(content))
	case 6:
		to := m.folderName()
		possible := m.tree[dir] != "" && m.tree[to] == "" && !strings.HasPrefix(to, dir+"/")
		err := p.Move(dir, to)
		require.Equal(t, possible, err == nil, "%s to %s: %v", dir, to, err)
		if possible {
			for _, name := range append(m.under(dir), dir) {
				m.set(to+name[len(dir):], m.tree[name])
				delete(m.tree, name)
			}
		}
	}
}

// Each seed applies a few random plans, some after a failed try, and undoes them all.
func TestRandomPlansAgreeWithAModel(t *testing.T) {
	for seed := range soak.Rounds[uint64](8, 40) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			t.Parallel()
			j, m := confined(t, nil), model{tree{}, rand.New(rand.NewPCG(seed, 0))}
			var history []tree
			for range 4 {
				before, p := maps.Clone(m.tree), j.Plan()
				p.Keep = "step"
				for range m.random.IntN(16) {
					m.step(t, p, before)
				}
				require.Equal(t, before, readTree(t, j.Root), "planning writes nothing")
				require.Equal(t, maps.Equal(before, m.tree), p.Empty())

				faulty, left := j, m.random.IntN(120)
				faulty.Intercept = func(string) error {
					if left--; left == 0 {
						return errInjected
					}
					return nil
				}
				if err := faulty.Apply(t.Context(), p); err != nil {
					require.ErrorIs(t, err, errInjected)
					require.Equal(t, before, readTree(t, j.Root))
					require.NoError(t, j.Apply(t.Context(), p))
				}
				require.Equal(t, m.tree, readTree(t, j.Root))
				if !p.Empty() {
					history = append(history, before)
				}
			}
			for _, before := range slices.Backward(history) {
				update(t, j, undoLatest)
				require.Equal(t, before, readTree(t, j.Root))
			}
			require.NoError(t, j.Recover(t.Context()))
			require.NoDirExists(t, j.Dir)
		})
	}
}
