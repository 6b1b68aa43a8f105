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

	"github.com/sluice/sluice/host/sys/lazy"
)

// checkoutConfig overrides the user's settings that would make a checkout depend on more than its commit.
const checkoutConfig = `[core]
	bigFileThreshold = 32m
	excludesFile = /dev/null
	hooksPath = /dev/null
	sparseCheckout = false
[submodule]
	active = .
`

// checkoutKeys are the user's settings that commands in a checkout get.
var checkoutKeys = lazy.Regexp(`^(user\.(name|email)|filter\..+\..+)$`)

// Checkout is a folder that holds exactly one commit, and ignored files. It is
// a repository of its own that borrows objects, so the user's repository has no
// record of it and git commands run inside cannot alter theirs.
type Checkout struct {
	// Dir is the top of the files.
	Dir string
	// Unpopulated lists the submodules left empty because no worktree has
	// initialised them.
	Unpopulated []string
	// Borrowed are the paths outside it that git reads there.
	Borrowed []string

	records string
	parts   []*checkoutPart
	// tracked holds every file and submodule in lower case; submodules are false.
	tracked map[string]bool
}

// checkoutPart is the top repository of a checkout, or one submodule.
type checkoutPart struct {
	// Repo is sealed, and its git folder is out of reach of commands in the checkout, which get
	// a copy. It is all that is trusted from one use to the next.
	*Repo
	prefix string // its path in the checkout, ending in a slash unless empty
	commit string
	source checkoutSource
}

// Checkout makes dir/tree match the commit with the given id, rewriting only
// what differs, and keeps its own records in dir/git. Of what was there, only
// files that the commit ignores survive. The caller must have dir to itself.
func (r *Repo) Checkout(ctx context.Context, dir, commit string) (*Checkout, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	c := &Checkout{Dir: filepath.Join(dir, "tree"), records: filepath.Join(dir, "git"), tracked: map[string]bool{}}
	if err := r.Download(ctx, commit); err != nil {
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
	names, err := c.list(ctx, "--modified", "--others", "--directory", "--exclude-standard", "--exclude=!.gitignore")
	return err != nil || len(names) > 0, err
}

// Untracked lists the files and folders that hold nothing of the commit, whether ignored or not.
func (c *Checkout) Untracked(ctx context.Context) ([]string, error) {
	return c.list(ctx, "--others", "--directory")
}

// Ignored lists those that are ignored.
func (c *Checkout) Ignored(ctx context.Context) ([]string, error) {
	return c.list(ctx, "--others", "--directory", "--ignored", "--exclude-standard")
}

func (c *Checkout) list(ctx context.Context, options ...string) (names []string, _ error) {
	for _, p := range c.parts {
		if err := p.requireInPlace(); err != nil {
			return nil, err
		}
		out, err := p.output(ctx, append([]string{"ls-files", "-z"}, options...)...)
		if err != nil {
			return nil, err
		}
		for _, name := range records(out) {
			names = append(names, p.prefix+strings.TrimSuffix(name, "/"))
		}
	}
	return names, nil
}

// Clean removes the untracked files that the commit does not ignore.
func (c *Checkout) Clean(ctx context.Context) error {
	for _, p := range c.parts {
		if err := p.requireInPlace(); err != nil {
			return err
		}
		if err := p.clean(ctx); err != nil {
			return err
		}
	}
	return nil
}

// requireInPlace refuses a submodule that a command has replaced with a link, which git would follow.
func (p *checkoutPart) requireInPlace() error {
	if place, err := filepath.EvalSymlinks(p.Root); err != nil || place != p.Root {
		return fmt.Errorf("%s is no longer a folder", p.Root)
	}
	return nil
}

// fill checks out one repository, then its submodules.
func (c *Checkout) fill(ctx context.Context, prefix, commit string, source checkoutSource) error {
	p := c.part(prefix)
	p.commit, p.source = commit, source
	c.parts = append(c.parts, p)
	c.Borrowed = append(c.Borrowed, source.borrowed()...)
	copied, err := p.initialize(ctx)
	if err != nil {
		return err
	}
	if err := p.switchFiles(ctx); err != nil {
		return err
	}
	listing, err := p.output(ctx, "ls-files", "--stage", "-z")
	if err != nil {
		return err
	}
	var pins []submodulePin
	folders := map[string]bool{}
	if err := p.claimFolder(".", folders); err != nil {
		return err
	}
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
	if err := copied.write(p.Path(".git")); err != nil {
		return err
	}
	return c.fillSubmodules(ctx, p, pins)
}

func (c *Checkout) part(prefix string) *checkoutPart {
	gitDir := filepath.Join(c.records, fmt.Sprintf("%x", sha256.Sum256([]byte(prefix))), ".git")
	return &checkoutPart{Repo: &Repo{Root: filepath.Join(c.Dir, filepath.FromSlash(prefix)), GitDir: gitDir, CommonDir: gitDir, sealed: true}, prefix: prefix}
}

func (p *checkoutPart) index() string { return filepath.Join(p.GitDir, "index") }

// empty leaves the part as a folder with nothing in it.
func (p *checkoutPart) empty() error {
	return errors.Join(os.RemoveAll(p.GitDir), os.RemoveAll(p.Root), os.MkdirAll(p.Root, 0o777))
}

// initialize brings the part's own git folder up to date, and returns the copy that commands get.
func (p *checkoutPart) initialize(ctx context.Context) (borrower, error) {
	if info, err := os.Lstat(p.Root); err != nil || !info.IsDir() || !exists(p.index()) {
		if err := p.empty(); err != nil {
			return borrower{}, err
		}
		create := (&Repo{Root: filepath.Dir(p.Root)}).command(ctx, "init", "--quiet", "--template=", "--object-format="+objectFormat(p.commit), filepath.Dir(p.GitDir))
		create.Env = append(create.Env, "GIT_DEFAULT_REF_FORMAT=files")
		if _, err := run(create); err != nil {
			return borrower{}, err
		}
	}
	user, err := readSettings(ctx, p.source.stores[0])
	if err != nil {
		return borrower{}, err
	}
	head := p.commit + "\n"
	err = errors.Join(borrower{source: p.source, files: map[string]string{"HEAD": head}}.write(p.GitDir), p.seal(user, p.source, checkoutConfig))
	config := contentOf(filepath.Join(p.GitDir, "config")) + user.only(checkoutKeys()).String() + borrowerConfig + checkoutConfig
	return borrower{p.source, map[string]string{"HEAD": head, "config": config, "packed-refs": p.source.tags(ctx)}, p.index()}, err
}

// switchFiles brings the tracked files to the commit.
func (p *checkoutPart) switchFiles(ctx context.Context) error {
	var newAttributes bool
	if exists(p.index()) {
		changed, err := p.output(ctx, "diff-index", "--cached", "--name-only", "-z", p.commit, "--")
		if err != nil {
			return err
		}
		for _, name := range records(changed) {
			newAttributes = newAttributes || path.Base(name) == ".gitattributes"
		}
	}
	if _, err := p.output(ctx, "read-tree", "--reset", "-u", p.commit); err != nil || !newAttributes {
		return err
	}
	// Attributes decide the bytes of files that did not change themselves.
	if err := os.Remove(p.index()); err != nil {
		return err
	}
	_, err := p.output(ctx, "read-tree", "--reset", "-u", p.commit)
	return err
}

// claimFolder deals with what git overlooks in a tracked folder and those above
// it: a repository or a pipe made inside, a symlink in its place, or lost permissions.
func (p *checkoutPart) claimFolder(name string, claimed map[string]bool) error {
	if claimed[name] {
		return nil
	}
	claimed[name] = true
	if err := p.claimFolder(path.Dir(name), claimed); err != nil {
		return err
	}
	dir := p.Path(name)
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() || info.Mode()&0o600 != 0o600 {
		return fmt.Errorf("%s is no longer a writable folder", dir)
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), ".git") || entry.Type()&(os.ModeNamedPipe|os.ModeSocket|os.ModeDevice) != 0 {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}

// clean removes untracked files. Only tracked rules may ignore a file, so it
// goes round again whenever it has removed a .gitignore.
func (p *checkoutPart) clean(ctx context.Context) error {
	for {
		removed, err := p.output(ctx, "clean", "-ffd", "--exclude=!.gitignore")
		if err != nil || !strings.Contains(removed, ".gitignore") {
			return err
		}
	}
}
