package main

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/sluice/sluice/host/api"
)

// pathUsage ends the help of each flag that takes a path in the repository.
const pathUsage = "from the current folder, or after :/ from the root (repeatable)"

// fromRoot spells from the repository's root some paths that were typed in the current folder,
// and reads them as git would.
func (a *app) fromRoot(client *api.Client, typed ...string) []string {
	prefix := client.Prefix()
	spelt := make([]string, len(typed))
	for i, given := range typed {
		name := filepath.ToSlash(given)
		if rooted, ok := strings.CutPrefix(name, ":/"); ok {
			spelt[i] = "./" + rooted
			continue
		}
		if spelt[i] = given; prefix == "" || given == "" || given[0] == '~' || filepath.IsAbs(given) {
			continue
		}
		if spelt[i] = path.Join(prefix, name); strings.HasSuffix(name, "/") {
			spelt[i] += "/"
		}
		if !exists(client.Path(spelt[i])) && exists(client.Path(name)) && filepath.IsLocal(given) && !strings.HasPrefix(name, "./") {
			a.warn([]string{given + " means " + spelt[i] + " here; for the one at the root, write :/" + name})
		}
	}
	return spelt
}

func exists(file string) bool {
	_, err := os.Lstat(file)
	return err == nil
}
