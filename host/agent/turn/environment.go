package turn

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/sys/lookpath"
	"github.com/sluice/sluice/sdk/abi"
)

// everyAgents are the variables that any program needs to find its home, its
// language and the network.
var everyAgents = []string{
	"HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "TZ", "LANG", "LC_*", "XDG_*", "NO_COLOR",
	"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_*", "NODE_EXTRA_CA_CERTS",
	"GIT_AUTHOR_*", "GIT_COMMITTER_*", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM",
	"SYSTEMROOT", "COMSPEC", "PATHEXT", "USERPROFILE", "USERNAME", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP",
}

// environment returns the allowed part of ours, and the host's own variables.
func (a *Agent) environment(spec Spec) []string {
	allowed := slices.Concat(everyAgents, a.granted(abi.AgentEnv), a.Env)
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return isOwn(name) || !matchesAny(allowed, name)
	})
	path := filepath.Dir(spec.Sluice) + string(filepath.ListSeparator) + lookpath.SearchPath(spec.Dir)
	return append(append(env, "PATH="+path, "PWD="+spec.Dir), spec.Set...)
}

// isOwn reports whether only the host may give a variable its value.
func isOwn(name string) bool { return matchesAny([]string{"SLUICE_*", "PATH", "PWD"}, name) }

// matchesAny ignores letter case, as Windows does and proxies' variables need.
func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if prefix, open := strings.CutSuffix(pattern, "*"); open {
			return strings.HasPrefix(strings.ToUpper(name), strings.ToUpper(prefix))
		}
		return strings.EqualFold(name, pattern)
	})
}

func setVariable(env []string, name, value string) []string {
	env = slices.DeleteFunc(env, func(variable string) bool { return strings.HasPrefix(variable, name+"=") })
	return append(env, name+"="+value)
}
