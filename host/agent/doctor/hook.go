package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/sluice/sluice/host/sys/process"
	"github.com/sluice/sluice/sdk/abi"
)

// Guard calls the hook as an agent would. It must deny an edit of the leased
// file, and allow one of the free file.
func (l Lab) Guard(ctx context.Context, probe abi.HookProbe) error {
	leased, err := l.edit(ctx, probe, LeasedFile)
	switch {
	case err != nil:
		return err
	case !leased.denied:
		return fmt.Errorf("the hook let an edit of a leased file through (%s)", leased.ending)
	case !strings.Contains(leased.ending, Holder): // a broken hook denies too
		return fmt.Errorf("the hook denied an edit, but not for its lease (%s)", leased.ending)
	}
	free, err := l.edit(ctx, probe, FreeFile)
	if err == nil && !free.allowed {
		return fmt.Errorf("the hook did not allow an edit of a free file (%s)", free.ending)
	}
	return err
}

// answer is a hook's reply as its agent takes it. A crash is neither.
type answer struct {
	denied, allowed bool
	ending          string
}

func (l Lab) edit(ctx context.Context, probe abi.HookProbe, file string) (answer, error) {
	argv, onFailure := probe.Command, 0
	if probe.Shell != "" {
		var err error
		if argv, onFailure, err = splitLine(probe.Shell); err != nil {
			return answer{}, fmt.Errorf("cannot read the hook's command %q: %w", probe.Shell, err)
		}
	}
	hook, err := l.command(argv, "hook")
	if err != nil {
		return answer{}, err
	}
	fill := strings.NewReplacer(abi.ProbeDir, inJSON(l.Dir), abi.ProbeFile, inJSON(filepath.Join(l.Dir, file)))
	stdout, stderr := &process.Tail{Limit: maxOutput}, &process.Tail{Limit: maxOutput}
	hook.Stdin, hook.Stdout, hook.Stderr = strings.NewReader(fill.Replace(probe.Payload)), stdout, stderr
	result, err := process.Run(ctx, hook)
	if result.ExitCode > 0 && onFailure != 0 {
		result.ExitCode = onFailure
	}
	denied := result.ExitCode == probe.DenyExitCode && strings.Contains(stdout.String(), probe.DenyOutput)
	return answer{denied, !denied && result.ExitCode == 0, ending(result, stdout.String()+stderr.String())}, err
}

// splitLine reads quoted words and a final "|| exit N". No shell gets the line, so
// whatever else it holds reaches Sluice as arguments, and is refused there.
func splitLine(line string) (argv []string, onFailure int, err error) {
	argv, err = shellquote.Split(line)
	if n := len(argv) - 3; n > 0 && argv[n] == "||" && argv[n+1] == "exit" {
		onFailure, err = strconv.Atoi(argv[n+2])
		argv = argv[:n]
	}
	return argv, onFailure, err
}

// inJSON spells text for the inside of a JSON string.
func inJSON(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted[1 : len(quoted)-1])
}
