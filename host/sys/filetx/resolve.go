package filetx

import (
	"path/filepath"
	"strings"

	"github.com/sluice/sluice/host/sys/fault"
)

const separator = string(filepath.Separator)

// Resolve returns the path that name leads to, whether or not it exists. Like
// name, it is relative to Root if there is one.
func (p *Plan) Resolve(name string) (string, error) {
	path, _, err := p.resolve(name, true)
	return path, err
}

// resolve follows the links in name, the last element's only if asked to. Each
// link becomes an input of the plan, so that redirecting it is drift.
func (p *Plan) resolve(name string, followLast bool) (path string, n node, err error) {
	confined := p.journal.Root != ""
	if confined && !filepath.IsLocal(name) {
		return "", n, p.outside(name)
	} else if !confined && !filepath.IsAbs(name) {
		return "", n, fault.Invalid.New("%q is not an absolute path", name)
	}
	path, rest := split(".", filepath.Clean(name))
	for links := 0; len(rest) > 0; {
		dir := path
		path, rest = filepath.Join(dir, rest[0]), rest[1:]
		if confined && !filepath.IsLocal(path) {
			return "", n, p.outside(name)
		}
		if n, err = p.at(path); err != nil {
			return "", n, err
		}
		switch {
		case n.Kind == file && len(rest) > 0:
			return "", n, wrongKind(path, file, folder)
		case n.Kind != link || len(rest) == 0 && !followLast:
			continue
		}
		if links++; links > maxLinks {
			return "", n, fault.Invalid.New("%s leads through more than %d links", name, maxLinks).WithHint("Look for a loop at %s.", path)
		}
		target := string(n.Content)
		if confined && filepath.IsAbs(target) {
			if dir, target = ".", p.underRoot(target); target == "" {
				return "", n, p.outside(name)
			}
		}
		var ahead []string
		path, ahead = split(dir, target)
		rest = append(ahead, rest...)
	}
	return path, n, nil
}

// split returns the folder that a name, read in dir, starts from, and its elements.
func split(dir, name string) (start string, elements []string) {
	name = filepath.FromSlash(name)
	if filepath.IsAbs(name) {
		volume := filepath.VolumeName(name)
		dir, name = volume+separator, name[len(volume):]
	}
	return dir, strings.Split(name, separator)
}

// underRoot returns an absolute path as one from the root, or "" if it is elsewhere.
func (p *Plan) underRoot(path string) string {
	resolved, _ := filepath.EvalSymlinks(p.journal.Root)
	for _, root := range []string{p.journal.Root, resolved} {
		if rest, ok := strings.CutPrefix(path+separator, filepath.Clean(root)+separator); ok {
			return strings.TrimSuffix("."+separator+rest, separator)
		}
	}
	return ""
}

func (p *Plan) outside(name string) error {
	return fault.Invalid.New("%s leads outside %s", name, p.journal.Root).
		WithHint("Only files in that folder can be changed. If the path has a link, put the real file or folder in its place.")
}
