package pull

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/automation/forge"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/policy/gate"
	"github.com/sluice/sluice/host/sys/lazy"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/sdk/abi"
)

// The limits of the comment. GitHub takes 65,536 characters.
const (
	maxCommentBytes = 48 << 10
	maxItems        = 15 // of one list
	maxItemBytes    = 1000
)

// comment is the text that says where a pull request stands. It is the same for as long as the judgement is.
// Worst is the pull request whose verdict the head's status shows.
func (j *Judged) comment(worst *Judged, done ledger) string {
	headings := map[abi.Verdict]string{abi.Pass: "passes the policy", abi.Fail: "is refused", abi.Pending: "is waiting"}
	blocks := []string{fmt.Sprintf("### Sluice: this pull request %s\nCommit %s was judged by the policy of %s.",
		headings[j.Verdict], forge.Code(j.Head[:12]), forge.Code(j.Pull.Base))}
	if worst.Verdict != j.Verdict {
		blocks = append(blocks, fmt.Sprintf("Pull request %d has the same head commit, and it %s. The two share one status, which shows that. Close it, or push to either.",
			worst.Pull.Number, headings[worst.Verdict]))
	}
	rulings := slices.Clone(j.Gates)
	slices.SortStableFunc(rulings, func(a, b gate.Ruling) int { return cmp.Compare(severity(b.Effect()), severity(a.Effect())) })
	var details []string
	for _, ruling := range rulings {
		if block := j.explain(ruling); block != "" {
			details = append(details, block)
		}
	}
	if len(j.remarks) > 0 {
		details = append(details, "**Also note**\n"+list(j.remarks, prose))
	}
	room := maxCommentBytes
	for i, block := range details {
		if room -= len(block); room < 0 {
			details = append(details[:i], "There is more than a comment can hold. `sluice pr check --dry-run` prints it all.")
			break
		}
	}
	blocks = append(blocks, details...)
	if allowed := j.Rules.Policy.Overrides; j.Verdict != abi.Pass && len(allowed.From) > 0 {
		blocks = append(blocks, fmt.Sprintf("A gate can be waived by %s, with the comment %s.", overriders(allowed), forge.Code("/sluice override GATE "+j.Head+" REASON")))
	}
	return forge.Marker + "\n" + done.String() + "\n\n" + strings.Join(blocks, "\n\n")
}

// explain says what a gate has to say, or is "" if that is nothing.
func (j *Judged) explain(ruling gate.Ruling) string {
	name, findings := forge.Code(ruling.Gate), ruling.Findings
	var heading string
	switch {
	case ruling.Mode == gate.Shadow:
		return ""
	case ruling.Override != nil:
		return fmt.Sprintf("**The gate %s is waived** by %s: %s", name, forge.Code(ruling.Override.By), prose(ruling.Override.Reason))
	case ruling.Effect() == abi.Fail:
		heading = "refuses the change"
	case ruling.Effect() == abi.Pending:
		heading = "is waiting"
	case ruling.Verdict != abi.Pass:
		heading = "warns, but holds nothing up"
	case len(findings) > 0:
		heading = "passes, with remarks"
	default:
		return ""
	}
	return strings.TrimSpace(fmt.Sprintf("**The gate %s %s**\n", name, heading) + list(findings, func(f abi.Finding) string {
		where := safetext.Excerpt(f.Path, maxItemBytes)
		switch {
		case f.Path == "":
			return j.word(ruling, f)
		case f.Line > 0:
			where = fmt.Sprintf("%s:%d", where, f.Line)
		}
		return forge.Code(where) + ": " + j.word(ruling, f)
	}))
}

// word gives a finding's message, and how it stands. It leaves out the lines that the finding
// quotes, since a comment outlasts the push that takes a secret away.
func (j *Judged) word(ruling gate.Ruling, f abi.Finding) string {
	text := prose(f.Message)
	if ruling.Plugin != secretsGate && f.Line > 0 && j.holdsSecret(f.Path, f.Line) {
		text = "this finding is not shown, since its line holds a secret"
	}
	switch {
	case f.Accepted != "":
		text += " (accepted by " + prose(f.Accepted) + ")"
	case ruling.Effect() != abi.Pass && f.AwaitsAcceptance():
		text += ". A reviewer can accept this with " + forge.Code(abi.AcceptCommand+" "+f.Fingerprint+" REASON")
	}
	return text
}

const secretsGate = "secrets"

func (j *Judged) holdsSecret(path string, line int) bool {
	return slices.ContainsFunc(j.Gates, func(r gate.Ruling) bool {
		return r.Plugin == secretsGate && slices.ContainsFunc(r.Findings, func(f abi.Finding) bool { return f.Path == path && f.Line == line })
	})
}

func prose(text string) string { return forge.DefuseLine(safetext.Excerpt(text, maxItemBytes)) }

func list[T any](items []T, word func(T) string) string {
	var lines []string
	for _, item := range items[:min(len(items), maxItems)] {
		lines = append(lines, "- "+word(item))
	}
	if more := len(items) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("- and %d more", more))
	}
	return strings.Join(lines, "\n")
}

// overriders names those who may override, in Markdown.
func overriders(o policy.Overrides) string {
	var names []string
	for _, name := range o.From {
		switch least, isPermission := strings.CutPrefix(name, abi.PermissionPrefix); {
		case !isPermission:
			names = append(names, forge.Code(name))
		case abi.Permission(least) == abi.PermissionAdmin:
			names = append(names, "an administrator")
		default:
			names = append(names, "anyone with "+least+" access")
		}
	}
	if o.Writers {
		return strings.Join(names, " or ")
	}
	return strings.Join(names, " or ") + " who did not write the change"
}

// severity ranks verdicts, from a pass upwards.
func severity(v abi.Verdict) int {
	return slices.Index([]abi.Verdict{abi.Pass, abi.Pending, abi.Fail}, v)
}

// ledger is what the comment remembers, unseen, of what is done only once. A writer can edit
// it, so it bears on no verdict.
type ledger struct {
	// asked has a digest for each reviewer who was asked, and noted for each finding that is on its line.
	asked, noted []string
}

var ledgerLine = lazy.Regexp(`<!-- asked:([ 0-9a-f]*) noted:([ 0-9a-f]*) -->`)

func ledgerIn(comment string) ledger {
	if lists := ledgerLine().FindStringSubmatch(comment); lists != nil {
		return ledger{strings.Fields(lists[1]), strings.Fields(lists[2])}
	}
	return ledger{}
}

func (l ledger) String() string {
	return fmt.Sprintf("<!-- asked:%s noted:%s -->", strings.Join(l.asked, " "), strings.Join(l.noted, " "))
}

func digest(parts ...string) string {
	return fmt.Sprintf("%.5x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}
