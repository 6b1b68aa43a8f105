package spec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/plugin/hostapi"
	"github.com/sluice/sluice/host/sys/jsonc"
	"github.com/sluice/sluice/sdk/abi"
)

// Item is a spec or a change as all the validators found it.
type Item struct {
	ID     string       `json:"id"`
	Type   abi.ItemType `json:"type"`
	Valid  bool         `json:"valid"`
	Issues []Issue      `json:"issues"`
	// Duration is the item's even share of the time, since one call covers all.
	Duration int64 `json:"durationMs"`
}

// Issue is a validator's remark.
type Issue struct {
	abi.Issue
	// Validator names its author, unless that is built in.
	Validator string `json:"validator,omitempty"`
}

// Validate runs every validator, side by side, and returns the selected items in
// the order of their ids. If strict, a warning makes an item invalid. A selection
// with an id must name exactly one item.
func (p *Project) Validate(ctx context.Context, selection abi.ValidateInput, strict bool) ([]Item, error) {
	items, err := p.validate(ctx, p.offer.Plugins, selection, strict)
	switch {
	case err != nil || selection.ID == "" || len(items) == 1:
		return items, err
	case len(items) > 1:
		return nil, &abi.Refusal{
			Code: "ambiguous_item", Message: fmt.Sprintf("%q is both a %s and a %s", selection.ID, items[0].Type, items[1].Type),
			Fix: fmt.Sprintf("Add --type %s or --type %s.", items[0].Type, items[1].Type),
		}
	}
	if items, err = p.validate(ctx, p.offer.Plugins, abi.ValidateInput{Type: selection.Type}, false); err != nil {
		return nil, err
	}
	ids := make([]string, len(items))
	for i, item := range items {
		ids[i] = item.ID
	}
	what := cmp.Or(selection.Type, "change or spec")
	return nil, &abi.Refusal{
		Code: abi.RefusalUnknownItem, Message: fmt.Sprintf("there is no %s %q%s", what, selection.ID, jsonc.Suggest(selection.ID, ids)),
		Fix: "See `sluice openspec list` and `sluice openspec list --specs`.",
	}
}

func (p *Project) validate(ctx context.Context, validators []plugin.Plugin, selection abi.ValidateInput, strict bool) ([]Item, error) {
	start := time.Now()
	found, errs := make([][]abi.Item, len(validators)), make([]error, len(validators))
	var running sync.WaitGroup
	for i, v := range validators {
		running.Go(func() { found[i], errs[i] = p.findings(ctx, v, selection) })
	}
	running.Wait()
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}

	type key struct {
		id   string
		kind abi.ItemType
	}
	items, position := []Item{}, map[key]int{}
	for i, v := range slices.Backward(validators) { // built-ins first
		author := v.Name
		if v.Source == plugin.BuiltinSource {
			author = ""
		}
		for _, given := range found[i] {
			at, known := position[key{given.ID, given.Type}]
			if !known {
				at, position[key{given.ID, given.Type}] = len(items), len(items)
				items = append(items, Item{ID: given.ID, Type: given.Type, Valid: true, Issues: []Issue{}})
			}
			for _, issue := range given.Issues {
				items[at].Issues = append(items[at].Issues, Issue{issue, author})
				if issue.Level == abi.LevelError || strict && issue.Level == abi.LevelWarning {
					items[at].Valid = false
				}
			}
		}
	}
	for i := range items {
		items[i].Duration = time.Since(start).Milliseconds() / int64(len(items))
	}
	slices.SortFunc(items, func(a, b Item) int {
		return cmp.Or(compareIDs(a.ID, b.ID), strings.Compare(string(a.Type), string(b.Type)))
	})
	return items, nil
}

// findings returns what one validator has of the selection, which may be nothing.
func (p *Project) findings(ctx context.Context, v plugin.Plugin, selection abi.ValidateInput) ([]abi.Item, error) {
	result, err := call[abi.ValidateResult](ctx, p, v, abi.MethodValidate, selection, hostapi.Folder(p.Root))
	if refusal, ok := errors.AsType[*abi.Refusal](err); ok && (refusal.Code == abi.RefusalNoRoot || refusal.Code == abi.RefusalUnknownItem) {
		return nil, nil
	}
	for _, item := range result.Items {
		if item.ID == "" || item.Type == "" {
			return nil, v.Failure(fmt.Errorf("validator %q returned an item without an id or a type", v.Name))
		}
		for _, issue := range item.Issues {
			// A misspelt level would otherwise let an error pass.
			if !slices.Contains([]abi.Level{abi.LevelError, abi.LevelWarning, abi.LevelInfo}, issue.Level) {
				return nil, v.Failure(fmt.Errorf("validator %q returned the level %.40q, not ERROR, WARNING or INFO", v.Name, issue.Level))
			}
		}
	}
	return slices.DeleteFunc(result.Items, func(item abi.Item) bool {
		return item.ID != cmp.Or(selection.ID, item.ID) || item.Type != cmp.Or(selection.Type, item.Type)
	}), err
}

// List returns the items of one type, in the order of their ids or newest first.
func (p *Project) List(ctx context.Context, kind abi.ItemType, newestFirst bool) (abi.ListResult, error) {
	list, err := ask[abi.ListResult](ctx, p, abi.MethodList, abi.ListInput{Type: kind})
	slices.SortStableFunc(list.Items, func(a, b abi.Summary) int {
		if newestFirst {
			return cmp.Compare(b.Modified, a.Modified)
		}
		return compareIDs(a.ID, b.ID)
	})
	return list, err
}
