package turn

import (
	"context"
	"net/url"
	"slices"

	"github.com/sluice/sluice/host/agent"
	"github.com/sluice/sluice/host/agent/broker"
	"github.com/sluice/sluice/host/sys/sandbox"
	"github.com/sluice/sluice/sdk/abi"
)

// equip shows the adapter the outlines of the settings that it has named, and returns
// its last word. Nothing is read that it has not been granted.
func (a *Agent) equip(ctx context.Context, turn abi.Turn, launch abi.Launch) (_ abi.Launch, err error) {
	if err := a.authorize(&launch.Access); err != nil {
		return launch, err
	}
	if turn.Outlines, err = broker.Outlines(launch.Access.Settings); err != nil || len(turn.Outlines) == 0 {
		return launch, err
	}
	if launch, err = call[abi.Launch](ctx, a, abi.MethodLaunch, turn); err != nil {
		return launch, err
	}
	err = a.authorize(&launch.Access)
	return launch, err
}

// authorize holds what an adapter asks of the user's account to its grants. A variable
// that the policy names is never withheld.
func (a *Agent) authorize(access *abi.Access) error {
	granted, named := a.granted(abi.AgentEnv), slices.Concat(a.Env, a.sandbox.Env)
	for _, s := range access.Settings {
		switch {
		case s.Variable != "" && (s.Path != "" || isOwn(s.Variable) || !sandbox.Matches(granted, s.Variable)):
			return a.ungranted("change the variable "+s.Variable, abi.AgentEnv, s.Variable)
		case s.Variable == "" && !agent.Reaches(a.adapter.Grants, s.Path):
			return a.ungranted("show its agent "+s.Path, abi.AgentConfig, s.Path)
		}
	}
	hosts := slices.Clone(access.Hosts)
	for _, provider := range access.Providers {
		for _, at := range slices.Concat(provider.URLFrom, provider.Keys) {
			if name := at.Variable; name != "" && (isOwn(name) || !sandbox.Matches(slices.Concat(granted, named), name)) {
				return a.ungranted("use the variable "+name, abi.AgentEnv, name)
			}
		}
		if address, err := url.Parse(provider.URL); err == nil && address.Scheme == "https" {
			hosts = append(hosts, address.Host)
		} else if provider.URL != "" {
			hosts = append(hosts, provider.URL) // so a grant must spell it out
		}
	}
	for _, host := range hosts {
		if !slices.Contains(a.granted(abi.AgentHost), host) {
			return a.ungranted("reach "+host, abi.AgentHost, host)
		}
	}
	access.Withheld = slices.DeleteFunc(access.Withheld, func(at abi.Value) bool {
		return at.Variable != "" && (isOwn(at.Variable) || !sandbox.Matches(granted, at.Variable) || sandbox.Matches(named, at.Variable))
	})
	return nil
}
