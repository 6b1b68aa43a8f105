package factory

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/sluice/sluice/host/git"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/process"
	"github.com/sluice/sluice/host/run"
	"github.com/sluice/sluice/store"
)

const hookTime = 5 * time.Minute

func isNews(d run.Decision) bool { return d.State == store.QuestionOpen && !d.Announced }

// announce tells of each decision that is new. A command that fails is not run again.
func (s *supervisor) announce(ctx context.Context, rules *policy.Applied) error {
	decisions, err := store.Read(ctx, s.Runs.DB, func(tx *store.Tx) ([]run.Decision, error) { return tx.Questions(s.id) })
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	for _, d := range decisions {
		if !isNews(d) {
			continue
		}
		question, _, _ := strings.Cut(d.Text, "\n")
		s.Tell(d.Task, fmt.Sprintf("decision %d waits for `sluice decide`: %.300s", d.ID, question))
		if err := s.runHook(ctx, "on_decision", rules.Policy.Factory.OnDecision, d); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			s.Tell("", err.Error())
		}
		if err := s.Runs.DB.Update(ctx, func(tx *store.Tx) error { return tx.MarkAnnounced(d.ID) }); err != nil {
			return err
		}
	}
	return nil
}

// runHook runs one of the policy's commands, if it is set, in the user's checkout and
// with the user's environment. Agents' text reaches it only on standard input.
func (s *supervisor) runHook(ctx context.Context, key, command string, facts any) error {
	if command == "" {
		return nil
	}
	input, err := json.Marshal(facts)
	if err != nil {
		return err
	}
	output := &process.Tail{Limit: 1 << 10}
	result, err := process.Run(ctx, process.Command{
		Shell: command, Dir: s.branch.Repo.Root, Env: append(git.Environ(), "SLUICE_RUN="+s.id, "SLUICE_BRANCH="+s.branch.Run.Branch),
		Stdin: bytes.NewReader(append(input, '\n')), Stdout: output, Stderr: output, Timeout: hookTime,
	})
	said := strings.TrimSpace(output.String())
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", key, err)
	case result.TimedOut:
		return fmt.Errorf("%s took longer than %s", key, hookTime)
	case result.ExitCode != 0:
		return fmt.Errorf("%s exited with status %d: %s", key, result.ExitCode, said)
	case said != "":
		s.Tell("", key+": "+said)
	}
	return nil
}
