//go:build unix

package filetx

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// tree describes a folder by slash-separated names. A value is "MODE/" for a
// folder, "->TARGET" for a link and "MODE:CONTENT" for a file.
type tree map[string]string

func (tr tree) write(t require.TestingT, root string) {
	for _, name := range slices.Sorted(maps.Keys(tr)) {
		path := filepath.Join(root, name)
		if target, ok := strings.CutPrefix(tr[name], "->"); ok {
			require.NoError(t, os.Symlink(target, path))
			continue
		}
		var mode fs.FileMode
		_, err := fmt.Sscanf(tr[name], "%o", &mode)
		require.NoError(t, err)
		if _, content, isFile := strings.Cut(tr[name], ":"); isFile {
			require.NoError(t, os.WriteFile(path, []byte(content), mode))
		} else {
			require.NoError(t, os.MkdirAll(path, mode))
		}
		require.NoError(t, os.Chmod(path, mode))
	}
}

func readTree(t require.TestingT, root string) tree {
	tr := tree{}
	require.NoError(t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == root {
			return err
		}
		name := filepath.ToSlash(path[len(root)+1:])
		switch {
		case info.IsDir():
			tr[name] = fmt.Sprintf("%o/", info.Mode().Perm())
		case info.Mode().IsRegular():
			var content []byte
			content, err = os.ReadFile(path)
			tr[name] = fmt.Sprintf("%o:%s", info.Mode().Perm(), content)
		default:
			tr[name], err = os.Readlink(path)
			tr[name] = "->" + tr[name]
		}
		return err
	}))
	return tr
}

// confined returns a journal for a new folder that holds tr.
func confined(t *testing.T, tr tree) Journal {
	t.Helper()
	base := t.TempDir()
	j := Journal{Dir: filepath.Join(base, "journal"), Root: filepath.Join(base, "root")}
	require.NoError(t, os.Mkdir(j.Root, 0o700))
	tr.write(t, j.Root)
	return j
}

func update(t *testing.T, j Journal, fill func(*Plan) error) *Plan {
	t.Helper()
	p, err := j.Update(t.Context(), fill)
	require.NoError(t, err)
	return p
}

func writing(name, content string) func(*Plan) error {
	return func(p *Plan) error { return p.Write(name, []byte(content), 0o600) }
}

func undoLatest(p *Plan) error {
	backups, err := p.journal.Backups()
	if err != nil {
		return err
	}
	edited, err := p.Undo(backups[0].ID)
	if len(edited) > 0 {
		return fmt.Errorf("edited: %q", edited)
	}
	return err
}
