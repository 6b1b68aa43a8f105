package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// houseRules are three Starlark rules, by file, that every change here passes.
var houseRules = [][2]string{
	{"no-todo.star", markerStar},
	{"no-prints.star", `def check(ctx):
    for file in ctx.files:
        for line in file.added:
            if re.search(r"\bfmt\.Print(ln|f)?\(", line.text):
                ctx.fail("prints", path=file.path, line=line.number)
`},
	{"no-keys.star", `def check(ctx):
    for file in ctx.files:
        if file.path.endswith(".pem"):
            ctx.fail("a key file", path=file.path)
`},
}

// defaultGates is how many gates of the default policy judge a change to no package's manifest.
const defaultGates = 6

// benchCold times gate check as a CI job meets it, with an empty cache or none.
func benchCold(l *lab) {
	repo := l.repository()
	repo.cli("init")
	repo.commit()
	repo.coldAndWarm("default policy", defaultGates, target{ratio: 3})

	repo = l.repository()
	repo.cli("init")
	const list = `"gates": [`
	gates := []byte(list)
	for _, rule := range houseRules {
		repo.write(rule[0], []byte(rule[1]))
		gates = fmt.Appendf(gates, `{"use": "rule", "name": %q, "with": {"file": %q}},`, strings.TrimSuffix(rule[0], ".star"), rule[0])
	}
	policy := string(must(os.ReadFile(filepath.Join(repo.path, ".sluice/policy.jsonc"))))
	repo.write(".sluice/policy.jsonc", []byte(strings.Replace(policy, list, string(gates), 1)))
	repo.commit()
	repo.coldAndWarm("and three rules", defaultGates+len(houseRules), target{ratio: 4})
}

func (f folder) coldAndWarm(name string, gates int, goal target) {
	f.addLines(100, 0)
	checking := func(state, cache string, empty bool) subject {
		f := f
		f.env = []string{"SLUICE_CACHE_DIR=" + cache}
		return subject{fmt.Sprintf("gate check, %s, %s", name, state), func(int) sample {
			if empty {
				check(os.RemoveAll(cache))
			}
			checked := f.cli("gate", "check", "--base", "HEAD~")
			checked.mustHaveJudged(gates, 0)
			return checked
		}}
	}
	figures := measure(15,
		checking("warm", filepath.Join(f.dir, "warm"), false),
		checking("empty cache", filepath.Join(f.dir, "cold"), true),
		checking("unwritable cache", os.DevNull, false))
	compare(goal, figures[0], figures[1:]...)
}
