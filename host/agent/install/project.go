package install

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/sys/confedit"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/sdk/abi"
)

// opHide is the host's own edit: Text is a line of git's exclude file.
const opHide abi.EditOp = "git_exclude"

// inProject returns git's name for a path, if it lies in the draft's project.
func (d *draft) inProject(path string) (name string, ok bool) {
	if d.site.Scope != Project {
		return "", false
	}
	name, err := filepath.Rel(d.service.Repo.Root, path)
	return filepath.ToSlash(name), err == nil && filepath.IsLocal(name)
}

// resolve follows the links in a path. The user's own may lead anywhere, but a
// project's come with the clone, and must stay among its files.
func (d *draft) resolve(name string) (string, error) {
	path, err := d.plan.Resolve(name)
	if _, ours := d.inProject(name); err != nil || !ours {
		return path, err
	}
	target, inside := d.inProject(path)
	if !inside || slices.Contains(strings.Split(strings.ToLower(target), "/"), ".git") {
		return "", fault.Invalid.New("%s leads to %s, outside the project's files", name, path).
			WithHint("Nothing was changed. Put a real file or folder in the link's place, or install in user scope.")
	}
	return path, nil
}

// namesMachine tells whether an edit holds a path that is true of this machine only.
func namesMachine(e abi.Edit, in abi.InstallInput) bool {
	content := strings.Join(e.Keys, " ") + e.Text + string(e.Value)
	return slices.ContainsFunc([]string{in.Sluice, filepath.ToSlash(in.Sluice), in.Home + "/", in.Project}, func(path string) bool {
		return strings.Contains(content, path) || strings.Contains(content, strings.Trim(string(encode(path)), "\"\n"))
	})
}

// keepLocal hides a file of the project from git, unless it is too late for that.
func (d *draft) keepLocal(ctx context.Context, j *job, name string) (err error) {
	repo := d.service.Repo
	if d.tracked == nil {
		if d.tracked, err = repo.TrackedNames(ctx); err != nil {
			return err
		}
	}
	if d.tracked[name] {
		return fault.Conflict.New("git tracks %s, where %s needs settings that hold for this machine only", name, j.Agent).
			WithHint("Nothing was changed. Install in user scope, or stop tracking the file with `git rm --cached`.")
	}
	exclude, err := d.plan.Resolve(filepath.Join(repo.CommonDir, "info", "exclude"))
	if err != nil {
		return err
	}
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?")
	d.add(j.target, exclude, abi.Edit{Op: opHide, Text: "/" + literal.Replace(name)})
	return nil
}

const hiddenHeading = "# Added by `sluice install`: these hold paths of this machine."

// hidden is what Sluice has added to git's exclude file.
type hidden struct {
	// Text starts with a line feed if the file did not end in one.
	Text    string `json:"text,omitempty"`
	Created bool   `json:"created,omitempty"`
}

// apply returns the file with the wanted lines in place of the earlier ones.
func (h *hidden) apply(file confedit.File, edits []abi.Edit) confedit.File {
	var want string
	if len(edits) > 0 {
		want = hiddenHeading + "\n"
	}
	for _, e := range edits {
		want += e.Text + "\n"
	}
	text, last := string(file.Data), strings.TrimPrefix(h.Text, "\n")
	if want != "" && want == last && strings.Contains(text, last) {
		return file
	}
	if rest, untouched := strings.CutSuffix(text, h.Text); untouched {
		text = rest
	} else if above, below, found := strings.Cut(text, hiddenHeading); found {
		lines := slices.Collect(strings.Lines(below))
		for ours := range strings.Lines(strings.TrimPrefix(last, hiddenHeading)) {
			if at := slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) == strings.TrimSpace(ours) }); at >= 0 {
				lines = slices.Delete(lines, at, at+1)
			}
		}
		text = above + strings.Join(lines, "")
	}
	if want != "" && text != "" && !strings.HasSuffix(text, "\n") {
		want = "\n" + want
	}
	*h = hidden{want, h.Created || !file.Exists}
	file.Data = []byte(text + want)
	file.Exists = len(file.Data) > 0 || !h.Created
	return file
}
