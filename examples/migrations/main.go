// Migrations is an example gate: it keeps numbered migrations unedited and in
// order. It is not a public API; only sdk/... is.
package main

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"github.com/sluice/sluice/sdk"
)

type config struct {
	Files sdk.Pattern `json:"files" default:"**/migrations/*.sql" description:"A pattern for the migrations. Each folder is a sequence of its own."`
}

func init() {
	sdk.Gate("migrations", evaluate, sdk.RepoRead,
		sdk.Description("Keeps numbered migrations unedited and in order."))
}

func evaluate(in *sdk.Input, cfg config) (sdk.Result, error) {
	var findings []sdk.Finding
	var added []string
	for _, file := range in.Change.Files {
		if file.Status != sdk.Added {
			if old := cmp.Or(file.OldPath, file.Path); cfg.Files.Match(old) {
				findings = append(findings, sdk.FileFindingf(old, "%s, but databases may have run it; restore it, and add a new migration", file.Status))
				continue
			}
		}
		if cfg.Files.Match(file.Path) {
			added = append(added, file.Path)
		}
	}
	if added == nil {
		return sdk.FailIfAny(findings), nil
	}

	existing, err := in.ListFiles(sdk.Base, cfg.Files.String())
	if err != nil {
		return sdk.Result{}, err
	}
	latest := map[string]uint64{} // by folder
	for _, name := range existing {
		if n, ok := number(name); ok {
			latest[path.Dir(name)] = max(latest[path.Dir(name)], n)
		}
	}
	for _, name := range added {
		last, begun := latest[path.Dir(name)]
		if n, ok := number(name); !ok {
			findings = append(findings, sdk.FileFindingf(name, "has no number; start its name with one"))
		} else if begun && n <= last {
			findings = append(findings, sdk.FileFindingf(name, "is number %d, but the base has reached %d; renumber it", n, last))
		}
	}
	return sdk.FailIfAny(findings), nil
}

// number reads the 42 of "db/0042_users.sql".
func number(name string) (uint64, bool) {
	base := path.Base(name)
	n, err := strconv.ParseUint(strings.TrimSuffix(base, strings.TrimLeft(base, "0123456789")), 10, 64)
	return n, err == nil
}

func main() {}
