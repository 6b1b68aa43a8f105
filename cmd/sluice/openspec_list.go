package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/host/work/spec"
)

// specListing has one of its two lists.
type specListing struct {
	Changes  []listedChange `json:"changes,omitzero"`
	Specs    []listedSpec   `json:"specs,omitzero"`
	Warnings []listWarning  `json:"warnings,omitempty"`
	Root     *specRoot      `json:"root"`
	Status   []specStatus   `json:"status,omitempty"`
}

type listedChange struct {
	Name         string   `json:"name"`
	Done         int      `json:"completedTasks"`
	Tasks        int      `json:"totalTasks"`
	LastModified string   `json:"lastModified"`
	Status       string   `json:"status"`
	Nested       []string `json:"nested,omitempty"`
}

type listedSpec struct {
	ID           string `json:"id"`
	Requirements int    `json:"requirementCount"`
}

type listWarning struct {
	Code    string   `json:"code"`
	Name    string   `json:"name,omitempty"`
	Nested  []string `json:"nested,omitempty"`
	Message string   `json:"message"`
}

func (a *app) openspecListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Short: "List open changes, or specs", Args: arguments(),
		Example: "  sluice openspec list\n  sluice openspec list --specs --json",
	}
	s, flags := &standIn{code: "list_error"}, cmd.Flags()
	specs := flags.Bool("specs", false, "list specs")
	flags.Bool("changes", false, "list changes, as is the default")
	order := flags.String("sort", "recent", "the `ORDER` of changes: recent or name")
	flags.StringVar(&s.validator, "validator", "", "ask the validator `NAME`, not the built-in one")

	empty := func(root *specRoot, status []specStatus) specListing {
		if *specs {
			return specListing{Specs: []listedSpec{}, Root: root, Status: status}
		}
		return specListing{Changes: []listedChange{}, Root: root, Status: status}
	}
	s.failure = func(_ *specRoot, status []specStatus) any { return empty(nil, status) }
	s.run = func(ctx context.Context, p *spec.Project, _ []string) error {
		if err := p.RequireMarked(); err != nil {
			return err
		}
		kind, listing := spec.ItemChange, empty(rootOf(p), nil)
		if *specs {
			kind = spec.ItemSpec
		}
		list, err := p.List(ctx, kind, !*specs && *order != "name")
		if err != nil {
			return err
		}
		for _, item := range list.Items {
			listing.add(kind, item)
		}
		for _, warning := range list.Warnings {
			listing.Warnings = append(listing.Warnings, listWarning{Code: warning.Code, Message: warning.Message})
		}
		return a.show(listing, func(c *console) {
			c.specListing(kind, listing)
			for _, warning := range listing.Warnings {
				a.warn([]string{warning.Message})
			}
		})
	}
	return a.adopt(cmd, s)
}

func (l *specListing) add(kind spec.ItemType, item spec.Summary) {
	if kind == spec.ItemSpec {
		l.Specs = append(l.Specs, listedSpec{item.ID, item.Requirements})
		return
	}
	status := "in-progress"
	switch item.Tasks {
	case 0:
		status = "no-tasks"
	case item.Done:
		status = "complete"
	}
	modified := time.UnixMilli(item.Modified).UTC().Format("2006-01-02T15:04:05.000Z")
	l.Changes = append(l.Changes, listedChange{item.ID, item.Done, item.Tasks, modified, status, item.Nested})
	if item.Nested != nil {
		message := fmt.Sprintf("%s is no change, but a folder that holds %s; move each beside it", item.ID, joined(item.Nested))
		l.Warnings = append(l.Warnings, listWarning{"nested_change_directory", item.ID, item.Nested, message})
	}
}

func (c *console) specListing(kind spec.ItemType, l specListing) {
	switch {
	case len(l.Specs) > 0:
		t := c.table("SPEC", "REQUIREMENTS")
		for _, s := range l.Specs {
			t.row(bold(s.ID), plain(fmt.Sprint(s.Requirements)))
		}
		t.flush()
	case len(l.Changes) > 0:
		t := c.table("CHANGE", "STATUS", "TASKS", "MODIFIED")
		for _, change := range l.Changes {
			t.row(bold(change.Name), plain(change.Status), plain(fmt.Sprintf("%d/%d", change.Done, change.Tasks)), dim(change.LastModified))
		}
		t.flush()
	default:
		c.line("There are no %ss.", kind)
	}
}
