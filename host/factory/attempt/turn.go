package attempt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/host/agent"
	"github.com/sluice/sluice/host/agent/turn"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/knowledge/note"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// errBudget stops a turn that has no ceiling of its own, through no fault of its agent's.
var errBudget = errors.New("the run's budget ran out")

// errDailyBudget is [errBudget] for a run that also draws on the day's.
var errDailyBudget = fmt.Errorf("%w, or the daily budget did", errBudget)

// maxReadings bounds those of quota that are taken from one turn's output.
const maxReadings = 5000

// stage is where a turn takes place.
type stage struct {
	dir, prompt string
	// set are more variables, as NAME=VALUE.
	set []string
	// role, if set, is what the agent is told in place of the attempt's, and selects its tools.
	role abi.Role
}

// takeTurn adopts the attempt's turn or, if it has none, prepares and starts one.
// It returns when the turn's processes are gone and its cost is on record.
func (a *performance) takeTurn(ctx context.Context, prepare func() (stage, error)) (turn.Result, error) {
	if a.unjudged != nil {
		return a.inherit(ctx, prepare)
	}
	if _, err := os.Stat(a.job.Dir); errors.Is(err, fs.ErrNotExist) && a.State != store.AttemptQueued {
		lost := turn.Result{Account: turn.Account{Words: "its receipt is gone from " + a.job.Dir}}
		return lost, a.endTurn(ctx, lost)
	}
	watch := a.watch(ctx)
	result, ran, err := a.agent.Follow(ctx, a.job, watch)
	if err == nil && !ran {
		if err := a.start(ctx, prepare); err != nil {
			return result, err
		}
		if result, ran, err = a.agent.Follow(ctx, a.job, watch); err == nil && !ran {
			err = errors.New("the agent's keeper ended before it started the agent")
		}
	}
	if err != nil {
		return result, err
	}
	var denials []abi.Event
	for _, denial := range a.denialsBeyond(result.Said + result.Words) {
		denials = append(denials, abi.Event{Kind: abi.EventText, Text: denial})
	}
	_ = watch.Record(denials, result.Account) // its errors stop a turn, and this one is over
	return result, a.endTurn(ctx, result)
}

// denialsBeyond returns what the sandbox kept from the turn, unless a text tells of it already.
func (a *performance) denialsBeyond(text string) (denials []string) {
	for _, denial := range turn.Denials(a.job) {
		if denial = a.redact(denial); !strings.Contains(text, denial) {
			denials = append(denials, denial)
		}
	}
	return denials
}

// inherit takes the result of a turn that is paid for already.
func (a *performance) inherit(ctx context.Context, prepare func() (stage, error)) (turn.Result, error) {
	result := turn.Result{Account: turn.Account{Succeeded: true, Basis: store.CostReported}}
	a.finished = true
	if a.State == store.AttemptQueued {
		if _, err := prepare(); err != nil {
			return result, err
		}
	}
	if err := a.update(ctx, func(*store.Tx) error { a.Report = a.unjudged.Report; return nil }); err != nil {
		return result, err
	}
	return result, a.endTurn(ctx, result)
}

func (a *performance) start(ctx context.Context, prepare func() (stage, error)) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	scratch := filepath.Join(a.job.Dir, "scratch")
	if err := os.MkdirAll(scratch, 0o700); err != nil {
		return err
	}
	at, err := prepare()
	if err != nil {
		return err
	}
	var credential work.Token
	err = a.update(ctx, func(tx *store.Tx) error {
		if err := run.RequireUnpaused(tx); err != nil {
			return err
		}
		if _, err := note.Attend(tx, run.Owner(a.Attempt), a.ID, time.Duration(a.TimeoutMS)*time.Millisecond+ClaimTTL); err != nil {
			return err
		}
		if err := run.Deliver(tx, a.Attempt, a.messages); err != nil {
			return err
		}
		a.State, credential = store.AttemptRunning, a.Mint()
		return tx.AddEvent("attempt.started", a.Task, run.Actor(a.Run), a.Attempt)
	})
	if err != nil {
		return err
	}
	a.Tell(a.Task, fmt.Sprintf("%s begins to %s (attempt %s)", a.Agent, a.Role, a.ID))
	spec := a.Spec(abi.Role(a.Role), at.dir)
	spec.Task, spec.Prompt, spec.CeilingUSD, spec.Timeout = a.Task, at.prompt, a.Reserved.USD(), time.Duration(a.TimeoutMS)*time.Millisecond
	spec.Raise = func() (float64, error) {
		err := a.update(ctx, func(tx *store.Tx) error { return run.Lend(tx, &a.Attempt) })
		return a.Reserved.USD(), err
	}
	spec.Scratch, spec.Guest = scratch, turn.Guest{Name: run.Owner(a.Attempt), Attempt: a.ID, Credential: string(credential)}
	spec.Resumed = a.session
	if at.role != "" {
		spec.Set[slices.Index(spec.Set, "SLUICE_ROLE="+a.Role)] = "SLUICE_ROLE=" + string(at.role)
	}
	spec.Set = append(append(spec.Set, at.set...), "SLUICE_RESUME="+a.Resumes,
		"SLUICE_TASK="+a.Task, "SLUICE_ATTEMPT="+a.ID, agent.NameVariable+"="+spec.Name, run.CredentialVariable+"="+spec.Credential)
	return a.agent.Start(ctx, a.job, spec)
}

// Spec returns what all of the run's turns have in common.
func (p *Performer) Spec(role abi.Role, dir string) turn.Spec {
	spec := turn.Spec{
		Site: turn.Site{Repo: p.Repo, Store: p.DB.Address(), CacheDir: p.CacheDir, Sluice: p.Sluice},
		Role: role, Dir: dir, Set: []string{"SLUICE_RUN=" + p.Branch.Run.ID, "SLUICE_ROLE=" + string(role)},
	}
	if role == run.RoleAdvise { // of the roles that adapters know, a planner's also reads and reports
		spec.Role, spec.ReadOnly = abi.RolePlan, true
	}
	return spec
}

// watch keeps the transcript and the running cost. Output is read from its start
// after each resumption, and so gets the same positions.
func (a *performance) watch(ctx context.Context) turn.Watch {
	var position int64
	var readings int
	return turn.Watch{
		Silence: time.Duration(a.IdleTimeoutMS) * time.Millisecond, Redact: a.redact, Resumed: a.session,
		Gauge: func(events []abi.Event, age time.Duration) error {
			if readings += len(events); readings <= a.Meter.Readings || readings > maxReadings {
				return nil
			}
			return a.update(ctx, func(tx *store.Tx) error {
				fresh := events[len(events)-min(max(readings-a.Meter.Readings, 0), len(events)):]
				a.Meter.Readings = readings
				return run.NoteQuota(tx, a.Agent, fresh, age)
			})
		},
		Record: func(events []abi.Event, soFar turn.Account) error {
			var lines []run.Line
			for _, event := range events {
				if position++; position <= run.MaxLines {
					lines = append(lines, run.Line{Position: position, Kind: string(event.Kind), Text: run.Excerpt(event.Text)})
				}
				if event.Kind == abi.EventTool {
					a.Tell(a.Task, fmt.Sprintf("%.100s", safetext.Squeeze(event.Text)))
				}
			}
			if len(lines) == 0 && told(soFar) == a.Meter.Told {
				return nil
			}
			within := true
			err := a.update(ctx, func(tx *store.Tx) (err error) {
				a.Session, a.Meter.Told = run.Excerpt(soFar.Session), told(soFar)
				if within, err = run.Spend(tx, &a.Attempt); err != nil {
					return err
				}
				return tx.AddLines(a.ID, lines)
			})
			if err != nil || within {
				return err
			}
			return a.outOfMoney()
		},
	}
}

func told(account turn.Account) store.Told {
	return store.Told{Cost: account.Cost, Basis: account.Basis, Usage: store.Usage(account.Usage)}
}

// outOfMoney returns why a turn may spend no more.
func (a *performance) outOfMoney() error {
	switch {
	case a.Ceiling == 0 && a.Branch.Run.Lane != "":
		return errDailyBudget
	case a.Ceiling == 0:
		return errBudget
	case a.Cost > a.Ceiling:
		return fmt.Errorf("it passed its ceiling of %s", a.Ceiling)
	}
	return fmt.Errorf("its next model call would have passed its ceiling of %s", a.Ceiling)
}

// redact hides the store's password, and the attempt's credential, which only its digest identifies.
func (a *performance) redact(line string) string {
	line = strings.ReplaceAll(line, a.DB.Address(), a.DB.Name())
	notHex := func(r rune) bool { return (r < '0' || r > '9') && (r < 'a' || r > 'f') }
	for word := range strings.FieldsFuncSeq(line, notHex) {
		if len(word) >= store.TokenLength {
			// An escape such as \f or \u0022 may have joined it.
			for _, candidate := range []string{word[:store.TokenLength], word[len(word)-store.TokenLength:]} {
				if a.Issued(work.Token(candidate)) {
					return strings.ReplaceAll(line, candidate, "[credential]")
				}
			}
		}
	}
	return line
}

// endTurn records the final cost, which voids the credential and frees the slot.
func (a *performance) endTurn(ctx context.Context, result turn.Result) error {
	defer a.Freed()
	summary := a.Notes.Summarise(context.WithoutCancel(ctx), run.Excerpt(result.Said))
	return a.update(ctx, func(tx *store.Tx) error {
		report := run.ReportOf(a.Attempt)
		a.finished = report.Verdict != "" || a.Role == string(abi.RoleImplement) && result.Succeeded && result.Setback.Kind == "" && report.Question == ""
		a.State, a.Session, a.Meter.Told = store.AttemptJudging, run.Excerpt(result.Session), told(result.Account)
		run.Charge(&a.Attempt)
		if a.Role == string(abi.RoleImplement) {
			if err := note.SaveHandOver(tx, a.Task, note.HandOver{By: run.Owner(a.Attempt), Summary: summary, Abandoned: !result.Succeeded && a.setback(result).Outcome == ""}); err != nil {
				return err
			}
		}
		return note.Conclude(tx, run.Owner(a.Attempt), note.Ending{Summary: summary, Cost: a.Cost, Died: !result.Succeeded})
	})
}

// unfinished returns how an attempt ends whose turn has brought nothing to judge.
func (a *performance) unfinished(ctx context.Context, result turn.Result, lacking string) run.Ending {
	capped := result.Setback.Kind == abi.EventCeiling && result.Cost > 0 // one that spent nothing could stop for ever
	switch report, setback := run.ReportOf(a.Attempt), a.setback(result); {
	case report.Question != "":
		return run.Ending{Outcome: store.Asked, Note: report.Question}
	case capped && a.Ceiling == 0:
		return run.Ending{Outcome: store.Interrupted, Note: "it has spent its share of the run's budget"}
	case a.Meter.Refused && !result.Succeeded && a.Ceiling == 0:
		return run.Ending{Outcome: store.Interrupted, Note: a.outOfMoney().Error()}
	case capped || a.Meter.Refused && !result.Succeeded:
		return run.Ending{Outcome: store.Fruitless, Note: a.outOfMoney().Error()}
	case result.Stopped != nil && (ctx.Err() != nil || errors.Is(result.Stopped, errBudget)):
		return run.Ending{Outcome: store.Interrupted, Note: result.Words}
	case setback.Outcome != "":
		return setback
	case result.Succeeded:
		return run.Ending{Outcome: store.Fruitless, Note: lacking}
	}
	return run.Ending{Outcome: store.Fruitless, Note: cmp.Or(result.Words, "the agent did not finish its turn")}
}
