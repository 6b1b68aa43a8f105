package git

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// checkoutConfig overrides the user's settings that would run their programs
// or make a checkout depend on more than its commit.
const checkoutConfig = `[core]
	bigFileThreshold = 32m
	hooksPath = /dev/null
	excludesFile = /dev/null
	fsmonitor = false
	ignoreStat = false
	sparseCheckout = false
	splitIndex = false
	untrackedCache = false
[gc]
	auto = 0
[maintenance]
	auto = false
[submodule]
	recurse = false
	active = .
`

// Checkout is a folder that holds exactly one commit, and ignored files. It is
// a repository of its own that borrows objects, so the user's repository has no
// record of it and git commands run inside cannot alter theirs.
type Checkout struct {
	// Dir is the top of the files.
	Dir string
	// Unpopulated lists the submodules left empty because no worktree has
	// initialised them.
	Unpopulated []string

	indexDir string
	parts    []*checkoutPart
	// tracked holds every file and submodule in lower case; submodules are false.
	tracked map[string]bool
}

// checkoutPart is the top repository of a checkout, or one submodule.
type checkoutPart struct {
	dir    string
	prefix string // its path in the checkout, ending in a slash unless empty
	commit string
	// index is out of reach of commands in the checkout, which get a copy. It is
	// all that is trusted from one use to the next.
	index  string
	source checkoutSource
}

// Checkout makes dir/tree match the commit with the given id, rewriting only
// what differs, and keeps its own records in dir/index. Of what was there, only
// files that the commit ignores survive. The caller must have dir to itself.
func (r *Repo) Checkout(ctx context.Context, dir, commit string) (*Checkout, error) {
	c := &Checkout{Dir: filepath.Join(dir, "tree"), indexDir: filepath.Join(dir, "index"), tracked: map[string]bool{}}
	if err := os.MkdirAll(c.indexDir, 0o700); err != nil {
		return nil, err
	}
	if err := r.download(ctx, commit); err != nil {
		return nil, err
	}
	if err := c.fill(ctx, "", commit, r.checkoutSource()); err != nil {
		return nil, err
	}
	return c, nil
}

// Occupies reports whether writing the named file would replace tracked content
// or pass through a tracked symlink.
func (c *Checkout) Occupies(name string) bool {
	name = strings.ToLower(name)
	_, occupied := c.tracked[name]
	for dir := path.Dir(name); dir != "." && !occupied; dir = path.Dir(dir) {
		occupied = c.tracked[dir]
	}
	return occupied
}

// Altered reports whether anything but ignored files now differs from the commit.
func (c *Checkout) Altered(ctx context.Context) (bool, error) {
	for _, p := range c.parts {
		out, err := p.git(ctx, "ls-files", "--modified", "--others", "--directory", "--exclude-standard", "--exclude=!.gitignore")
		if err != nil || out != "" {
			return true, err
		}
	}
	return false, nil
}

// fill checks out one repository, then its submodules.
func (c *Checkout) fill(ctx context.Context, prefix, commit string, source checkoutSource) error {
	p := c.part(prefix)
	p.commit, p.source = commit, source
	c.parts = append(c.parts, p)
	if err := p.initialize(ctx); err != nil {
		return err
	}
	if err := p.switchFiles(ctx); err != nil {
		return err
	}
	listing, err := p.git(ctx, "ls-files", "--stage", "-z")
	if err != nil {
		return err
	}
	var pins []submodulePin
	folders := map[string]bool{".": true}
	for _, line := range records(listing) {
		meta, name, _ := strings.Cut(line, "\t")
		rest, submodule := strings.CutPrefix(meta, "160000 ")
		c.tracked[strings.ToLower(prefix+name)] = !submodule
		if submodule {
			id, _, _ := strings.Cut(rest, " ")
			pins = append(pins, submodulePin{name, id})
		}
		if err := p.claimFolder(path.Dir(name), folders); err != nil {
			return err
		}
	}
	if err := p.clean(ctx); err != nil {
		return err
	}
	if err := p.publishIndex(); err != nil {
		return err
	}
	return c.fillSubmodules(ctx, p, pins)
}

func (c *Checkout) part(prefix string) *checkoutPart {
	return &checkoutPart{
		dir:    filepath.Join(c.Dir, filepath.FromSlash(prefix)),
		prefix: prefix,
		index:  filepath.Join(c.indexDir, fmt.Sprintf("%x", sha256.Sum256([]byte(prefix)))),
	}
}

func (p *checkoutPart) gitDir() string { return filepath.Join(p.dir, ".git") }

// git names the repository outright, so that git cannot settle on one in a
// folder above if this one is damaged.
func (p *checkoutPart) git(ctx context.Context, args ...string) (string, error) {
	cmd := (&Repo{Root: p.dir}).command(ctx, args...)
	cmd.Env = append(cmd.Env, "GIT_DIR="+p.gitDir(), "GIT_WORK_TREE=.", "GIT_INDEX_FILE="+p.index)
	out, err := run(cmd)
	return string(out), err
}

// empty leaves the part as a folder with nothing in it.
func (p *checkoutPart) empty() error {
	return errors.Join(os.RemoveAll(p.index), os.RemoveAll(p.dir), os.MkdirAll(p.dir, 0o777))
}

// initialize makes the git folder anew, since the last command may have left
// any settings, hooks or refs in it.
func (p *checkoutPart) initialize(ctx context.Context) error {
	_, noIndex := os.Stat(p.index)
	if info, err := os.Lstat(p.dir); noIndex != nil || err != nil || !info.IsDir() {
		if err := p.empty(); err != nil {
			return err
		}
	}
	if err := os.RemoveAll(p.gitDir()); err != nil {
		return err
	}
	format := "sha1"
	if len(p.commit) == 2*sha256.Size {
		format = "sha256"
	}
	create := (&Repo{Root: p.dir}).command(ctx, "init", "--quiet", "--template=", "--object-format="+format)
	create.Env = append(create.Env, "GIT_DEFAULT_REF_FORMAT=files")
	if _, err := run(create); err != nil {
		return err
	}
	config, err := os.ReadFile(filepath.Join(p.gitDir(), "config"))
	if err != nil {
		return err
	}
	files := map[string]string{
		"HEAD":                    p.commit + "\n",
		"config":                  string(config) + p.source.filters(ctx) + checkoutConfig,
		"objects/info/alternates": p.source.alternates(),
		"shallow":                 p.source.shallow(),
		"packed-refs":             p.source.tags(ctx),
	}
	for name, content := range files {
		if content != "" {
			err = errors.Join(err, os.WriteFile(filepath.Join(p.gitDir(), name), []byte(content), 0o600))
		}
	}
	return errors.Join(err, lendKeys(p.source.stores[0], p.gitDir()))
}

// switchFiles brings the tracked files to the commit.
func (p *checkoutPart) switchFiles(ctx context.Context) error {
	var newIgnores, newAttributes bool
	if _, err := os.Stat(p.index); err == nil {
		changed, err := p.git(ctx, "diff-index", "--cached", "--name-only", "-z", p.commit, "--")
		if err != nil {
			return err
		}
		for _, name := range records(changed) {
			newIgnores = newIgnores || path.Base(name) == ".gitignore"
			newAttributes = newAttributes || path.Base(name) == ".gitattributes"
		}
	}
	if newIgnores { // Leftovers must go before the new rules can shelter them.
		if _, err := p.git(ctx, "checkout-index", "--all", "--force"); err != nil {
			return err
		}
		if err := p.clean(ctx); err != nil {
			return err
		}
	}
	if _, err := p.git(ctx, "read-tree", "--reset", "-u", p.commit); err != nil || !newAttributes {
		return err
	}
	// Attributes decide the bytes of files that did not change themselves.
	if err := os.Remove(p.index); err != nil {
		return err
	}
	_, err := p.git(ctx, "read-tree", "--reset", "-u", p.commit)
	return err
}

// claimFolder deals with what git overlooks in a tracked folder and those above
// it: a repository made inside, a symlink in its place, or lost permissions.
func (p *checkoutPart) claimFolder(name string, claimed map[string]bool) error {
	if claimed[name] {
		return nil
	}
	claimed[name] = true
	if err := p.claimFolder(path.Dir(name), claimed); err != nil {
		return err
	}
	dir := filepath.Join(p.dir, filepath.FromSlash(name))
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() || info.Mode()&0o600 != 0o600 {
		return fmt.Errorf("%s is no longer a writable folder", dir)
	}
	return os.RemoveAll(filepath.Join(dir, ".git"))
}

// clean removes untracked files. Only tracked rules may ignore a file, so it
// goes round again whenever it has removed a .gitignore.
func (p *checkoutPart) clean(ctx context.Context) error {
	for {
		removed, err := p.git(ctx, "clean", "-ffd", "--exclude=!.gitignore")
		if err != nil || !strings.Contains(removed, ".gitignore") {
			return err
		}
	}
}

// publishIndex copies the index for commands in the checkout.
func (p *checkoutPart) publishIndex() error {
	_, err := copyIndex(p.index, filepath.Join(p.gitDir(), "index"))
	return err
}
