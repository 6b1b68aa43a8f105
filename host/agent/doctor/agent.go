package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sluice/sluice/host/agent/install"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/sdk/abi"
)

// Examine checks an installation. Probes stand for what the installer wants, so
// they are run only if that is what the files hold.
func (l Lab) Examine(ctx context.Context, in install.State) []Finding {
	sync := "Run `" + command("sync", in) + "`."
	findings := []Finding{checkFiles(in, sync)}
	if in.Moved {
		findings = append(findings, Warned("folders", "it was set up in other folders than this environment names, so it may start unguarded from here",
			"Set its variables as they were, or run `"+command("install", in)+"`."))
	}
	for _, check := range in.Probes.Checks {
		finding := Passed(check.Name, "holds")
		if check.Problem != "" {
			finding = Finding{Name: check.Name, Status: Fail, Detail: check.Problem, Fix: cmp.Or(check.Fix, sync)}
		}
		findings = append(findings, finding)
	}
	if findings[0].Status == OK {
		findings = append(findings, l.checkServer(ctx, in.Probes.MCP), l.checkHook(ctx, in.Probes.Hook))
	}
	for i := range findings {
		findings[i].Agent, findings[i].Scope = in.Agent, string(in.Scope)
	}
	return findings
}

func command(verb string, in install.State) string {
	if in.Scope == install.Project {
		return "sluice " + verb + " " + in.Agent + " --scope project"
	}
	return "sluice " + verb + " " + in.Agent
}

func checkFiles(in install.State, sync string) Finding {
	switch {
	case errors.Is(in.Err, fault.NotFound) && in.Scope == install.User:
		return Warned("files", "they were not checked: "+in.Err.Error(),
			"Run `sluice doctor` in the repository that added its installer, or `"+command("uninstall", in)+"`.")
	case in.Err != nil:
		return Failed("files", in.Err, sync)
	case len(in.Stale) > 0:
		return Failed("files", fmt.Errorf("what this sluice needs is missing or out of date in:\n%s", strings.Join(in.Stale, "\n")), sync)
	}
	return Passed("files", "all are in place")
}

const mendProbe = "If you added this agent's plugins, mend them and run `sluice policy apply`. If they are built in, please report it."

func (l Lab) checkServer(ctx context.Context, argv []string) Finding {
	if len(argv) == 0 {
		return Warned("server", "the installer gives no way to start it", "Set Probes.MCP in the installer.")
	}
	tools, err := l.Handshake(ctx, argv)
	if err != nil {
		return Failed("server", err, mendProbe)
	}
	return Passed("server", "it answers, with %d tools", tools)
}

func (l Lab) checkHook(ctx context.Context, probe *abi.HookProbe) Finding {
	if probe == nil {
		return Warned("guard", "the installer gives no way to call it", "Set Probes.Hook in the installer.")
	}
	if err := l.Guard(ctx, *probe); err != nil {
		return Failed("guard", err, mendProbe)
	}
	return Passed("guard", "it denies a leased file and allows a free one")
}
