package spec

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"slices"

	"github.com/sluice/sluice/sdk/abi"
)

// Survey is every open change and spec of a project, at one moment.
type Survey struct {
	Changes, Specs []Surveyed

	root    string
	markers []string
	stamp   uint64
}

// Surveyed is an item with its validity and its progress.
type Surveyed struct {
	Summary
	Valid  bool
	Issues []Issue
}

// Survey lists and validates everything. A folder that is no project has nothing.
func (p *Project) Survey(ctx context.Context) (s Survey, _ error) {
	s.root, s.markers = p.Root, Markers(p.offer.Plugins)
	if s.stamp = s.stampNow(); !p.Marked {
		return s, nil
	}
	items, err := p.Validate(ctx, Selection{}, false)
	list := func(kind abi.ItemType) (surveyed []Surveyed) {
		listed, listErr := p.List(ctx, kind, kind == ItemChange)
		err = cmp.Or(err, listErr)
		for _, summary := range listed.Items {
			var item Item
			if i := slices.IndexFunc(items, func(item Item) bool { return item.Type == kind && item.ID == summary.ID }); i >= 0 {
				item = items[i]
			}
			surveyed = append(surveyed, Surveyed{summary, item.Valid, item.Issues})
		}
		return surveyed
	}
	s.Changes, s.Specs = list(ItemChange), list(ItemSpec)
	return s, err
}

// Current reports whether no file of the project has changed since. It runs no plugin.
func (s Survey) Current() bool { return s.root != "" && s.stamp == s.stampNow() }

func (s Survey) stampNow() uint64 {
	hash := fnv.New64a()
	for _, marker := range s.markers {
		_ = fs.WalkDir(os.DirFS(s.root), marker, func(path string, entry fs.DirEntry, err error) error {
			if err == nil { // what cannot be read is as good as absent
				if info, err := entry.Info(); err == nil {
					fmt.Fprintln(hash, path, info.Size(), info.ModTime().UnixNano())
				}
			}
			return nil
		})
	}
	return hash.Sum64()
}
