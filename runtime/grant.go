package runtime

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/abi/endpoint"
)

// Scope is the paths or hosts to which a capability is granted. The zero Scope has none.
type Scope struct {
	whole     bool
	patterns  *abi.PatternSet
	endpoints endpoint.Set
}

// Endpoints returns the hosts that are in scope.
func (s Scope) Endpoints() endpoint.Set { return s.endpoints }

// Allows reports whether the path is in scope.
func (s Scope) Allows(path string) bool {
	return s.whole || s.patterns.Match(path)
}

// CheckCapability says what is wrong with a manifest's request, if anything.
func CheckCapability(capability abi.Capability) error {
	whole, narrowing := capability.Split()
	known := []abi.Capability{abi.ChangeRead, abi.RepoRead, abi.TasksRead, abi.EvidenceRead, abi.State, abi.HTTP, abi.AgentConfig, abi.AgentRun, abi.AgentEnv, abi.AgentHost, abi.InputsRead, abi.Forge, abi.Chat}
	switch {
	case !slices.Contains(known, whole):
		return fmt.Errorf("unknown capability %q (known: %s)", capability, strings.Trim(fmt.Sprint(known), "[]"))
	case whole == abi.AgentConfig:
		if _, err := abi.ParsePlace(narrowing); err != nil {
			return fmt.Errorf("capability %q: %w", whole, err)
		}
		return nil
	case whole == abi.AgentRun || whole == abi.AgentEnv || whole == abi.AgentHost:
		if strings.Trim(narrowing, "*") == "" {
			return fmt.Errorf("capability %q must name a program, a variable or a host, as in %s:NAME", whole, whole)
		}
		return nil
	case capability == whole:
		return nil
	case whole == abi.HTTP:
		return checkHostRequest(narrowing)
	case !readsRepository(whole):
		return fmt.Errorf("capability %q cannot be narrowed", whole)
	}
	if _, err := abi.ParsePattern(narrowing); err != nil {
		return fmt.Errorf("capability %q: %w", whole, err)
	}
	return nil
}

func checkHostRequest(host string) error {
	e, err := endpoint.Parse(host)
	if err != nil {
		return fmt.Errorf("capability %q: %w", abi.HTTP, err)
	}
	if e.Variable != "" {
		return fmt.Errorf("capability %q: only an operator's grant can name a credential", abi.HTTP)
	}
	return nil
}

func readsRepository(c abi.Capability) bool { return c == abi.ChangeRead || c == abi.RepoRead }

// authorize refuses a request that the grants do not cover. A malformed grant
// covers nothing.
func authorize(grants []abi.Capability, request abi.Request) (Scope, error) {
	needed := request.Method.Capability()
	if needed == "" {
		return Scope{}, Refuse(abi.CodeInvalid, "unknown host method %q", request.Method)
	}
	var scope Scope
	if needed == abi.HTTP {
		if scope.endpoints = endpoint.Granted(grants); scope.endpoints == nil {
			return Scope{}, Refuse(abi.CodeDenied, "%s needs the capability %s, which is not granted for any host", request.Method, needed)
		}
		return scope, nil
	}
	if needed == abi.AgentConfig && abi.Places(grants) != nil {
		return scope, nil // only the Host knows where the places are
	}
	for _, grant := range grants {
		whole, narrowing := grant.Split()
		if grant == needed && needed != abi.AgentConfig {
			scope.whole = true
		} else if whole == needed && readsRepository(needed) {
			if pattern, err := abi.ParsePattern(narrowing); err == nil {
				scope.patterns = cmp.Or(scope.patterns, &abi.PatternSet{})
				scope.patterns.Add(pattern)
			}
		}
	}
	if !scope.whole && scope.patterns == nil {
		return Scope{}, Refuse(abi.CodeDenied, "%s needs the capability %s, which is not granted", request.Method, needed)
	}
	if request.Method == abi.HostRepoRead {
		return scope, authorizePaths(scope, request)
	}
	return scope, nil
}

func authorizePaths(scope Scope, request abi.Request) error {
	params, err := Params[abi.RepoReadParams](request)
	if err != nil {
		return err
	}
	if params.Path != "" {
		params.Paths = append(params.Paths, params.Path)
	}
	for _, path := range params.Paths {
		// Else "docs/../key" would pass for a file beneath docs.
		for name := range strings.SplitSeq(path, "/") {
			if name == "" || name == "." || name == ".." || strings.ContainsRune(name, 0) {
				return Refuse(abi.CodeInvalid, `%q is not a path from the repository's root, such as "src/a.go"`, path)
			}
		}
		if !scope.Allows(path) {
			return Refuse(abi.CodeDenied, "%q is outside the grant of %s", path, abi.RepoRead)
		}
	}
	return nil
}
