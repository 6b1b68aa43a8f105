package git

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/lazy"
)

// login is a user's name and password, joined by a colon.
type login string

// RemoteAt returns the repository at an HTTP URL. Git gets the password in its environment, and
// sends it to that URL alone: it follows no redirect, and asks no credential helper.
func (r *Repo) RemoteAt(url, user, password string) Remote {
	return Remote{r, url, login(user + ":" + password)}
}

// command prepares git to reach the remote.
func (r Remote) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := r.repo.durable(ctx, args...)
	if r.login == "" {
		return cmd
	}
	settings := [][2]string{
		{"http." + r.name + ".extraHeader", ""}, // drops those of others, such as a CI job's checkout
		{"http." + r.name + ".extraHeader", "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(r.login))},
		{"http." + r.name + ".followRedirects", "false"},
		{"url." + r.name + ".insteadOf", r.name}, // the longest match wins, so no rule of the user's applies
		{"url." + r.name + ".pushInsteadOf", r.name},
		{"credential.helper", ""},
		{"core.fsmonitor", "false"},
	}
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT")) // unset is none
	for i, setting := range settings {
		cmd.Env = append(cmd.Env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count+i, setting[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count+i, setting[1]))
	}
	cmd.Env = append(cmd.Env, fmt.Sprint("GIT_CONFIG_COUNT=", count+len(settings)), "GIT_ASKPASS=",
		"GIT_TRACE_REDACT=1", "GIT_TRACE2=0", "GIT_TRACE2_EVENT=0", "GIT_TRACE2_PERF=0")
	return cmd
}

var fetchable = lazy.Regexp(`^(refs/[^\x00-\x20:*?^~\[\\]+|[0-9a-f]{40}|[0-9a-f]{64})$`)

// FetchUnder fetches refs, by their full names, and commits, by their ids, and returns the commit
// of each. It keeps the refs under a prefix. A shallow clone gets its whole history.
func (r Remote) FetchUnder(ctx context.Context, prefix string, names ...string) (commits []string, err error) {
	if len(names) == 0 {
		return nil, nil
	}
	var refspecs, flags []string
	resolve := []string{"rev-parse"}
	for _, name := range names {
		if !fetchable().MatchString(name) {
			return nil, fault.Invalid.New("%.200q is neither the full name of a ref nor the id of a commit", name)
		}
		refspec, kept := name, name
		if short, isRef := strings.CutPrefix(name, "refs/"); isRef {
			kept = prefix + url.PathEscape(short) // or the copy of a deleted branch "a" would block "a/b"
			refspec = "+" + name + ":" + kept
		}
		refspecs, resolve = append(refspecs, refspec), append(resolve, kept+"^{commit}")
	}
	err = r.fetching(ctx, func() error {
		if err := r.repo.BreakRefLocks(prefix + "*"); err != nil {
			return err
		}
		if len(r.repo.Cuts()) > 0 {
			flags = []string{"--unshallow"}
		}
		if err := r.copy(ctx, refspecs, append(flags, "--no-prune")); err != nil {
			return err
		}
		ids, err := r.repo.output(ctx, resolve...)
		commits = strings.Fields(ids)
		return err
	})
	return commits, err
}

// Tips returns the commit of each of the remote's branches, by its short name.
func (r Remote) Tips(ctx context.Context) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, transferTime)
	defer cancel()
	out, err := run(r.command(ctx, "ls-remote", "--heads", "--", r.name))
	tips := map[string]string{}
	for line := range strings.Lines(string(out)) {
		if commit, branch, ok := strings.Cut(strings.TrimSuffix(line, "\n"), "\trefs/heads/"); ok {
			tips[branch] = commit
		}
	}
	return tips, r.explain(ctx, "ls-remote", err)
}
