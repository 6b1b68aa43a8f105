package work

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"sync/atomic"

	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// ledger answers who holds the regions that it was read for, as of one transaction.
type ledger struct {
	// A task in review reserves each file it changed, so plain files can be many.
	// They are found by name; only the rest are searched.
	files   map[string][]holding
	folders map[string]bool // above those files
	others  []holding
	shared  []string
}

type holding struct {
	Lease
	region region
}

// everywhere is the region that all others lie in.
var everywhere = region{path: "."}

// openLedger is readLedger for a transaction that grants some of the regions.
func openLedger(tx *store.Tx, regions []region) (*ledger, error) {
	return ledgerOf(tx.LockNear(stemsOf(regions)))
}

func readLedger(tx *store.Tx, regions []region) (*ledger, error) {
	return ledgerOf(tx.Near(stemsOf(regions)))
}

// LeasesNear is [store.Tx.Leases] without most of those that can match none of some files.
func LeasesNear(tx *store.Tx, files []string) ([]Lease, error) {
	near, err := tx.Near(stemsOf(fileRegions(files)))
	return near.Leases, err
}

// fileRegions returns those of files, in whose names no character is a wildcard.
func fileRegions(files []string) []region {
	regions := make([]region, len(files))
	for i, file := range files {
		regions[i] = region{path: file, isFile: true}
	}
	return regions
}

func stemsOf(regions []region) []string {
	stems := make([]string, len(regions))
	for i, r := range regions {
		stems[i] = r.stored().Stem
	}
	slices.Sort(stems)
	return slices.Compact(stems)
}

func ledgerOf(near store.Nearby, err error) (*ledger, error) {
	if err != nil {
		return nil, err
	}
	l := &ledger{files: map[string][]holding{}, folders: map[string]bool{}}
	for _, lease := range near.Leases {
		held := holding{lease, newRegion(lease.Path, lease.IsFile)}
		if key := held.region.key(); lease.IsFile && held.region.isPlain() {
			l.files[key] = append(l.files[key], held)
			for folder := path.Dir(key); folder != "."; folder = path.Dir(folder) {
				l.folders[folder] = true
			}
		} else {
			l.others = append(l.others, held)
		}
	}
	l.shared, err = sharedPatterns(near.Policy)
	return l, err
}

// sharing is the source of a policy, and the patterns of its shared files.
type sharing struct {
	source   []byte
	patterns []string
}

// lastSharing saves each claim the parsing of the policy, for which other writers would wait.
var lastSharing atomic.Pointer[sharing]

func sharedPatterns(source []byte) ([]string, error) {
	if source == nil {
		return nil, nil
	}
	if last := lastSharing.Load(); last != nil && bytes.Equal(last.source, source) {
		return last.patterns, nil
	}
	parsed, err := policy.Parse(policy.Path, source)
	if err != nil {
		return nil, err
	}
	patterns := parsed.SharedPaths()
	lastSharing.Store(&sharing{source, patterns})
	return patterns, nil
}

// isShared reports whether a region is one of the policy's shared files, which
// are never leased.
func (l *ledger) isShared(r region) bool { return abi.MatchAny(l.shared, r.path) }

// holders returns the leases that conflict with a region.
func (l *ledger) holders(r region) []Lease {
	if l.isShared(r) {
		return nil
	}
	candidates := slices.Clip(l.others)
	if key := r.key(); r.isFile && r.isPlain() && !l.folders[key] {
		for ; key != "."; key = path.Dir(key) {
			candidates = append(candidates, l.files[key]...)
		}
	} else {
		for _, key := range slices.Sorted(maps.Keys(l.files)) {
			candidates = append(candidates, l.files[key]...)
		}
	}
	var leases []Lease
	for _, held := range candidates {
		if held.region.conflicts(r) {
			leases = append(leases, held.Lease)
		}
	}
	return leases
}

// covering is holders for one file, in whose name no character is a wildcard.
func (l *ledger) covering(file region) (leases []Lease) {
	if l.isShared(file) {
		return nil
	}
	key := file.key()
	for above := key; above != "."; above = path.Dir(above) {
		for _, held := range l.files[above] {
			leases = append(leases, held.Lease)
		}
	}
	for _, held := range l.others {
		if held.region.isSpelt(key) || held.region.extent().Match(key) || held.region.holds(file) {
			leases = append(leases, held.Lease)
		}
	}
	return leases
}

// requireFree refuses regions of which another task holds any part.
func (l *ledger) requireFree(task string, regions []region) error {
	for _, r := range regions {
		for _, lease := range l.holders(r) {
			if lease.Task != task {
				return heldError(fault.Leased, r.path, lease)
			}
		}
	}
	return nil
}

func heldError(code fault.Code, wanted string, lease Lease) error {
	holder := change.Holder{Task: lease.Task, Path: wanted}
	if lease.Reserved {
		return code.New("%s is reserved by task %w, which is in review (it holds %s)", wanted, holder, lease.Path).
			WithHint("Work on other files until it is reviewed, or send it back with `sluice work retry %s`.", lease.Task)
	}
	return code.New("%s is leased to %s for task %w until %s (it holds %s)", wanted, lease.Owner, holder, lease.ExpiresAt, lease.Path).
		WithHint("Work on other files until that lease ends; `sluice work claim --next` finds a task whose files are free.")
}
