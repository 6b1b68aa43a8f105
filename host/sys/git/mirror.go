package git

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/host/sys/lazy"
)

// borrowerConfig is for a git folder that sandboxed commands use. They have no key to sign with.
const borrowerConfig = `[core]
	excludesFile = /dev/null
	fsmonitor = false
[commit]
	gpgSign = false
[tag]
	gpgSign = false
[gc]
	auto = 0
[maintenance]
	auto = false
`

// mirroredKeys say who the user is, how files are stored, and where they came from.
var mirroredKeys = lazy.Regexp(`^((user|author|committer)\.(name|email)|filter\..+\..+|merge\..+\.driver|diff\..+\.textconv|remote\..+\.(url|fetch)|submodule\..+\.(url|active)|` +
	`core\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode|longpaths|sparsecheckout|sparsecheckoutcone))$`)

// borrower is a git folder that has no objects of its own to begin with.
type borrower struct {
	source checkoutSource
	// files has the content of HEAD, config and so on.
	files map[string]string
	// index is the file that its index is a copy of, or "".
	index string
}

// write makes the folder. If it is there already, all else in it stays, and no link leads out.
func (b borrower) write(gitDir string) error {
	if info, err := os.Lstat(gitDir); err == nil && !info.IsDir() {
		if err := os.Remove(gitDir); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(gitDir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(gitDir)
	if err != nil {
		return err
	}
	defer root.Close()
	replace := func(name, content string) error {
		if err := root.RemoveAll(name); err != nil || content == "" {
			return err
		}
		return errors.Join(root.MkdirAll(path.Dir(name), 0o700), root.WriteFile(name, []byte(content), 0o600))
	}
	errs := []error{
		root.MkdirAll("refs", 0o700), root.RemoveAll("git-crypt"), root.RemoveAll("index.lock"),
		replace("objects/info/alternates", b.source.alternates()), replace("shallow", b.source.shallow()),
	}
	for name, content := range b.files {
		errs = append(errs, replace(name, content))
	}
	if index, err := os.Stat(b.index); err == nil {
		// By its time, git tells which files may have changed in the instant that it was written.
		errs = append(errs, replace("index", contentOf(b.index)), root.Chtimes("index", index.ModTime(), index.ModTime()))
	}
	return errors.Join(append(errs, lendKeys(b.source.stores[0], gitDir))...)
}

// contentOf is for files that need not be there.
func contentOf(file string) string {
	content, _ := os.ReadFile(file)
	return string(content)
}

// lendKeys lets git-crypt work in another git folder, which is where it looks for its keys.
func lendKeys(from, to string) error {
	keys := filepath.Join(from, "git-crypt")
	if !exists(keys) {
		return nil
	}
	if err := os.Symlink(keys, filepath.Join(to, "git-crypt")); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func objectFormat(id string) string {
	if len(id) == 2*sha256.Size {
		return "sha256"
	}
	return "sha1"
}

// Mirror makes a private git folder for commands that work in this worktree. It has the worktree's
// HEAD and index, and the user's branches, tags, name and filters, but no stash, hook or credential,
// and nothing that is done in it reaches the user's repository. [Repo.Collect] brings commits back.
// A folder that is there already is brought up to date.
func (r *Repo) Mirror(ctx context.Context, gitDir string) error {
	var user settings
	var refs, branch, head, ignores string
	var asking errgroup.Group
	asking.Go(func() (err error) { user, err = readSettings(ctx, r.GitDir); return })
	asking.Go(func() (err error) {
		refs, err = r.output(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes")
		return
	})
	asking.Go(func() (err error) { branch, err = r.optional(ctx, "symbolic-ref", "--quiet", "HEAD"); return })
	asking.Go(func() (err error) { head, err = r.Resolve(ctx, "HEAD"); return })
	if err := asking.Wait(); err != nil {
		return err
	}
	format := objectFormat(head)
	for _, s := range user {
		switch s.key {
		case "extensions.objectformat": // there may be no commit yet
			format = s.value
		case "core.excludesfile":
			ignores = s.value
		}
	}
	if home, _ := os.UserHomeDir(); ignores == "" {
		ignores = filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", "ignore")
	} else if name, inHome := strings.CutPrefix(ignores, "~/"); inHome {
		ignores = filepath.Join(home, name)
	}
	own := settings{{"core.repositoryformatversion", "1"}, {"core.bare", "false"}, {"extensions.objectformat", format}}
	files := map[string]string{
		"HEAD":                 head + "\n",
		"config":               own.String() + user.only(mirroredKeys()).String() + borrowerConfig,
		"packed-refs":          strings.TrimPrefix(refs+"\n", "\n"),
		"info/exclude":         contentOf(ignores) + "\n" + contentOf(filepath.Join(r.CommonDir, "info", "exclude")),
		"info/attributes":      contentOf(filepath.Join(r.CommonDir, "info", "attributes")),
		"info/sparse-checkout": contentOf(filepath.Join(r.GitDir, "info", "sparse-checkout")),
	}
	if branch != "" {
		files["HEAD"], files[branch] = "ref: "+branch+"\n", ""
	}
	parts, _ := fs.Glob(os.DirFS(r.GitDir), "sharedindex.*") // the pattern is sound
	for _, name := range parts {
		files[name] = contentOf(filepath.Join(r.GitDir, name))
	}
	return borrower{r.checkoutSource(), files, filepath.Join(r.GitDir, "index")}.write(gitDir)
}
