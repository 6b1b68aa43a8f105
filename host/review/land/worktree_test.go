package land

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/internal/gittest"
)

// files are contents by path, with "" for no file.
type files = map[string]string

// text is a file with a first and a last line that merge independently.
func text(first, last string) string { return first + "\n2\n3\n4\n5\n6\n7\n8\n" + last + "\n" }

func write(r *gittest.Repo, all files) {
	for name, content := range all {
		if content == "" {
			r.Remove(name)
		}
	}
	for name, content := range all {
		if content != "" {
			r.Write(name, content)
		}
	}
}

// state is a worktree's index and files.
func state(r *gittest.Repo) string {
	return r.Git("ls-files", "--stage") + r.Git("diff") + r.Git("status", "--porcelain", "--ignored", "--untracked-files=all")
}

func TestUpdate(t *testing.T) {
	t.Parallel()
	start := files{"f": text("0", "0"), "dir/x": "x"}
	for name, c := range map[string]struct {
		landed, staged, disk files
		// own is true if the change was made in the worktree.
		own     bool
		want    files
		blocked []string
	}{
		"clean":                 {landed: files{"f": "1", "new/g": "g", "dir/x": ""}, want: files{"f": "1", "new/g": "g", "dir": ""}},
		"file for a folder":     {landed: files{"dir/": "", "dir": "d"}, want: files{"dir": "d"}},
		"folder for a file":     {landed: files{"f": "", "f/x": "x"}, want: files{"f/x": "x"}},
		"another line":          {landed: files{"f": text("1", "0")}, disk: files{"f": text("0", "mine")}, want: files{"f": text("1", "mine")}},
		"another line, staged":  {landed: files{"f": text("1", "0")}, staged: files{"f": text("0", "mine")}, want: files{"f": text("1", "mine")}},
		"the same line":         {landed: files{"f": text("1", "0")}, disk: files{"f": text("mine", "0")}, blocked: []string{"f"}},
		"the same line, staged": {landed: files{"f": text("1", "0")}, staged: files{"f": text("mine", "0")}, disk: start, blocked: []string{"f"}},
		"edited, and deleted":   {landed: files{"f": ""}, disk: files{"f": "mine"}, blocked: []string{"f"}},
		"places are taken": {
			landed: files{"a": "1", "b": "1", "c/x": "1"}, disk: files{"a": "mine", "b/x": "mine", "c": "mine"}, blocked: []string{"a", "b", "c/x"},
		},
		"where it was made":   {own: true, landed: files{"f": "1", "g": "1"}, disk: files{"f": "1", "g": "1"}, want: files{"f": "1", "g": "1"}},
		"built on further":    {own: true, landed: files{"f": text("1", "0")}, disk: files{"f": text("2", "0")}, want: files{"f": text("2", "0")}},
		"partly undone":       {own: true, landed: files{"f": text("1", "1")}, disk: files{"f": text("1", "0")}, want: files{"f": text("1", "0")}},
		"discarded":           {own: true, landed: files{"f": text("1", "0")}, disk: files{"f": text("0", "mine")}, want: files{"f": text("1", "mine")}},
		"with a staged draft": {own: true, landed: files{"f": "1"}, staged: files{"f": "draft"}, disk: files{"f": "1"}, want: files{"f": "1"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := gittest.New(t)
			write(r, start)
			span := git.Span{From: r.Commit("start")}
			topic := r.Worktree("topic")
			write(topic, c.landed)
			span.To = topic.Commit("landed")
			write(r, c.staged)
			r.Git("add", "--all")
			write(r, c.disk)
			before := state(r)

			repo, err := git.Open(t.Context(), r.Dir)
			require.NoError(t, err)
			edits, err := repo.Edits(t.Context(), span)
			require.NoError(t, err)
			var submitted git.Entries
			if c.own {
				submitted = git.Outcome(edits)
			}
			u, err := plan(t.Context(), repo, edits, submitted)
			assert.Equal(t, before, state(r), "a plan changes nothing")
			if c.blocked != nil {
				assert.Equal(t, &obstacle{r.Dir, c.blocked}, err)
				return
			}
			require.NoError(t, err)

			require.NoError(t, u.apply(t.Context(), repo))
			for name, want := range c.want {
				content, err := os.ReadFile(r.Path(name))
				assert.Equal(t, want, string(content), name)
				assert.Equal(t, want == "", os.IsNotExist(err), name)
			}
			if c.staged == nil || c.own {
				assert.Empty(t, r.Git("diff", "--cached", span.To), "a commit would undo nothing")
			} else {
				assert.Empty(t, r.Git("diff"))
			}
			require.NoError(t, u.undo(t.Context(), repo))
			assert.Equal(t, before, state(r))
		})
	}
}
