package impact

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/host/knowledge/symbol"
	"github.com/sluice/sluice/host/sys/fault"
)

const maxSCIPBytes = 1 << 30

// IndexSCIP takes in another tool's index of the worktree, in place of the last that
// the tool made of the same folder.
func (s *Service) IndexSCIP(ctx context.Context, file string) (Indexed, error) {
	index, made, err := readSCIP(file)
	if err != nil {
		return Indexed{}, err
	}
	folder := s.folderOf(index.Root)
	units := index.Units(folder)
	var extensions []string
	for _, u := range units {
		if extension := path.Ext(u.Name); !slices.Contains(extensions, extension) {
			extensions = append(extensions, extension)
		}
	}
	ofLanguage := func(file string) bool { return slices.Contains(extensions, path.Ext(file)) }
	return s.revise(ctx, ofLanguage, func(r *revision) error {
		units = slices.DeleteFunc(units, func(u symbol.Unit) bool { return r.now[u.Name] == "" })
		if r.result.Units = len(units); len(units) == 0 {
			return fault.Invalid.New("none of the files in %s is in this worktree", file).WithHint("Run the indexer here, or at the repository's root.")
		}
		prefix, digests := "scip:"+index.Tool+":"+folder+":", map[string]string{}
		for _, u := range units {
			digests[prefix+u.Name] = fmt.Sprintf("%.12x", sha256.Sum256(fmt.Append(nil, u)))
		}
		maps.DeleteFunc(r.Parts, func(name string, p part) bool { return strings.HasPrefix(name, prefix) && p.Digest != digests[name] })
		r.takeLanguage(extensions, folder, units, made)
		units = slices.DeleteFunc(units, func(u symbol.Unit) bool { return r.Parts[prefix+u.Name].Digest != "" })
		r.result.Redone = len(units)
		err := r.add(ctx, units, func(u symbol.Unit) string { return prefix + u.Name })
		for name, digest := range digests {
			r.Parts[name] = part{Unit: r.Parts[name].Unit, Digest: digest}
		}
		return err
	})
}

func readSCIP(name string) (_ *symbol.SCIP, made time.Time, _ error) {
	info, err := os.Stat(name)
	if err != nil || !info.Mode().IsRegular() {
		return nil, made, fault.NotFound.New("there is no file %s", name).WithHint("Give the file that the indexer wrote, often index.scip.")
	}
	if info.Size() > maxSCIPBytes {
		return nil, made, fault.TooLarge.New("%s is larger than the limit of 1 GiB", name).WithHint("Index each project by itself.")
	}
	encoded, err := os.ReadFile(name)
	if err != nil {
		return nil, made, err
	}
	index, err := symbol.ParseSCIP(encoded)
	if err != nil {
		return nil, made, fault.Invalid.New("%s is not a SCIP index: %w", name, err).WithHint("Give the indexer's own output, not its JSON form.")
	}
	return index, info.ModTime(), nil
}

// folderOf takes a root that is not in this worktree, as of an index made in CI, for its top.
func (s *Service) folderOf(root string) string {
	if address, err := url.Parse(root); err == nil {
		resolved, _ := filepath.EvalSymlinks(filepath.FromSlash(address.Path))
		if folder, err := filepath.Rel(s.Repo.Root, resolved); err == nil && filepath.IsLocal(folder) {
			return filepath.ToSlash(folder)
		}
	}
	return "."
}

// takeLanguage records the files of a language, but for those that another index has
// answered for. SCIP does not say what content it saw, so a file that is newer is stale.
func (r *revision) takeLanguage(extensions []string, folder string, units []symbol.Unit, made time.Time) {
	r.take(func(file string) bool {
		extension := path.Ext(file)
		beneath := folder == "." || strings.HasPrefix(file, folder+"/")
		return slices.Contains(extensions, extension) && (beneath || !slices.Contains(r.Extensions, extension))
	})
	r.Extensions = slices.Compact(slices.Sorted(slices.Values(append(r.Extensions, extensions...))))
	for _, u := range units {
		if u.Problem != "" {
			r.result.Warnings = append(r.result.Warnings, u.Name+" is indexed in part: "+u.Problem)
		}
		if info, err := r.Repo.Lstat(u.Name); err != nil || info.ModTime().After(made) {
			r.Files[u.Name] = ""
			r.result.Warnings = append(r.result.Warnings, u.Name+" is newer than the index; run the indexer again")
		}
	}
}
