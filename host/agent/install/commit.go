package install

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/filetx"
)

// keptBackups is how many commands can be rolled back.
const keptBackups = 20

// change runs a command that fill drafts, and keeps its backup.
func (s *Service) change(ctx context.Context, command string, options Options, fill func(*draft) error) (Report, error) {
	at, err := s.site(options.Scope)
	if err != nil {
		return Report{}, err
	}
	return s.transact(ctx, options, func(p *filetx.Plan) (Report, error) {
		d, err := s.newDraft(p, at)
		if err != nil {
			return Report{}, err
		}
		if err := fill(d); err != nil {
			return Report{}, err
		}
		if err := d.finish(); err != nil {
			return Report{}, err
		}
		p.Keep = d.label(command)
		return Report{Agents: d.agents, Warnings: d.warnings}, nil
	})
}

// label words the command for the list of backups.
func (d *draft) label(command string) string {
	var agents []string
	for _, agent := range d.agents {
		agents = append(agents, agent.Name)
	}
	if len(agents) > 0 {
		command += " for " + strings.Join(agents, ", ")
	}
	if d.site.Scope == Project {
		command += " in " + d.site.Project
	}
	return command
}

// transact recovers from a command that was cut short, plans, and applies the plan.
// If a file changes in between it aborts, unless that may be another Sluice's doing:
// then it plans again under the lock, so that commands run at once all succeed.
func (s *Service) transact(ctx context.Context, options Options, fill func(*filetx.Plan) (Report, error)) (report Report, err error) {
	if !options.DryRun {
		if err := s.Caller.RequireOperator("change what is installed for agents"); err != nil {
			return report, err
		}
	}
	plan := func(p *filetx.Plan) (err error) {
		if report, err = fill(p); err != nil {
			return err
		}
		return s.describe(p, options, &report)
	}
	if err := s.Journal.Recover(ctx); err != nil {
		return report, err
	}
	earlier, err := s.Journal.BackupIDs()
	if err != nil {
		return report, err
	}
	p := s.Journal.Plan()
	if err = plan(p); options.DryRun {
		return report, err
	}
	if err == nil {
		err = s.Journal.Apply(ctx, p)
	}
	if (err != nil || p.Empty()) && s.overtaken(earlier) {
		p, err = s.Journal.Update(ctx, plan)
	}
	if err == nil && !p.Empty() {
		s.trim(ctx)
	}
	return report, err
}

// overtaken tells whether another command is under way, or has ended since the
// backups were those given.
func (s *Service) overtaken(backups []string) bool {
	if s.Journal.Pending() {
		return true
	}
	now, err := s.Journal.BackupIDs()
	return err == nil && !slices.Equal(now, backups)
}

// describe adds a plan's changes to its report, and holds it to [Options.Plan].
func (s *Service) describe(p *filetx.Plan, options Options, report *Report) error {
	record, err := p.Resolve(s.recordPath())
	if err != nil {
		return err
	}
	report.DryRun, report.Changes = options.DryRun, visible(p.Changes(), record)
	report.Recorded = slices.ContainsFunc(p.Changes(), func(c filetx.Change) bool { return c.Path == record })
	report.Agents, report.Warnings = append([]AgentReport{}, report.Agents...), append([]string{}, report.Warnings...)
	if !options.DryRun && options.Plan == "" {
		return nil
	}
	diff := p.Diff(record)
	name := plugin.Digest([]byte(diff))[:12]
	if options.Plan != "" && options.Plan != name {
		return fault.Conflict.New("the change is no longer plan %s", options.Plan).WithHint("Nothing was changed. See what it is now with --dry-run.")
	}
	if options.DryRun {
		report.Diff, report.Plan = diff, name
	}
	return nil
}

// visible returns the changes to files other than the record.
func visible(changes []filetx.Change, record string) []filetx.Change {
	return slices.DeleteFunc(changes, func(c filetx.Change) bool { return c.Folder || c.Path == record })
}

// trim discards the oldest backups. What it cannot, the next command does.
func (s *Service) trim(ctx context.Context) {
	ids, _ := s.Journal.BackupIDs()
	for _, id := range ids[min(len(ids), keptBackups):] {
		_ = s.Journal.Discard(ctx, id)
	}
}

// Backups lists the commands that can be rolled back, in any scope, newest first.
func (s *Service) Backups(ctx context.Context) ([]filetx.Backup, error) {
	if err := s.Journal.Recover(ctx); err != nil {
		return nil, err
	}
	return s.backups()
}

func (s *Service) backups() ([]filetx.Backup, error) {
	record, err := s.Journal.Plan().Resolve(s.recordPath())
	if err != nil {
		return nil, err
	}
	backups, err := s.Journal.Backups()
	for i := range backups {
		backups[i].Changes = visible(backups[i].Changes, record)
	}
	return backups, err
}
