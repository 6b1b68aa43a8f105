package authoring

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/process"
)

// maxToolOutput is how much of what npm or the compiler prints an error shows.
const maxToolOutput = 16 << 10

func assemblyScript() language {
	return language{
		name: "assemblyscript",
		detect: func(dir string) bool {
			_, err := os.Stat(filepath.Join(dir, "gate.ts"))
			return err == nil
		},
		sdk:   func(string) (files, error) { return readFiles(sluice.SDK(), "assemblyscript") },
		build: buildAssemblyScript,
	}
}

func buildAssemblyScript(ctx context.Context, dir, out string) error {
	if findCompiler(dir) == "" {
		if err := installCompiler(ctx, dir); err != nil {
			return err
		}
	}
	return runTool(ctx, "the AssemblyScript compiler", process.Command{Dir: dir, Argv: []string{
		"node", findCompiler(dir), SDKDir + "/exports.ts", "--outFile", out, "--optimizeLevel", "1", "--noColors",
		// A start section could not call the host, nor so report an abort.
		"--exportStart", "_initialize",
		"--use", "abort=" + SDKDir + "/host/abortCall",
		"--transform", "./" + SDKDir + "/lines.mjs",
	}})
}

// findCompiler looks where Node.js would, so that a workspace's copy serves. It
// returns "" if there is none.
func findCompiler(dir string) string {
	for {
		compiler := filepath.Join(dir, "node_modules", "assemblyscript", "bin", "asc.js")
		if _, err := os.Stat(compiler); err == nil {
			return compiler
		}
		if filepath.Dir(dir) == dir {
			return ""
		}
		dir = filepath.Dir(dir)
	}
}

func installCompiler(ctx context.Context, dir string) error {
	// With no package.json here, npm would install some parent folder's.
	if manifest, _ := os.ReadFile(filepath.Join(dir, "package.json")); strings.Contains(string(manifest), `"assemblyscript"`) {
		install := []string{"npm", "install", "--include=dev", "--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund"}
		if err := runTool(ctx, "npm install", process.Command{Dir: dir, Argv: install}); err != nil {
			return err
		}
	}
	if findCompiler(dir) == "" {
		return fault.InvalidPlugin.New("the AssemblyScript compiler is not installed in %s", dir).
			WithHint("Run `npm init --yes && npm install --save-dev --save-exact assemblyscript` there.")
	}
	return nil
}

func runTool(ctx context.Context, name string, command process.Command) error {
	output := &process.Tail{Limit: maxToolOutput}
	command.Stdout, command.Stderr = output, output
	switch result, err := process.Run(ctx, command); {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return fault.Invalid.New("cannot run %s: %w", name, err).WithHint("Install Node.js 20 or later, with npm, from https://nodejs.org.")
	case result.ExitCode != 0:
		return fault.InvalidPlugin.New("%s failed:\n%s", name, strings.TrimSpace(output.String()))
	}
	return nil
}
