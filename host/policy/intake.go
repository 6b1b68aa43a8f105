package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize/english"

	"github.com/sluice/sluice/host/sys/jsonc"
	"github.com/sluice/sluice/store"
)

// The limits of intake. Each label costs a listing in every pass.
const maxIntakeLabels, maxLabelBytes = 20, 200

const defaultDailyBudget = 50 // US dollars

// Intake says which issues the conductor takes, and within what bounds. It takes none if there
// are no labels.
type Intake struct {
	Labels         []string `json:"labels" jsonschema:"An issue with one of these labels is taken to a pull request."`
	RefineLabels   []string `json:"refine_labels" jsonschema:"An issue with one of these labels is refined into a brief, or gets a question."`
	OtherLabels    []string `json:"other_labels" jsonschema:"More labels that an adviser may offer to set, such as wontfix."`
	Source         Forge    `json:"source" jsonschema:"Where the issues are. By default, on the policy's forge."`
	Lanes          Lanes    `json:"lanes" jsonschema:"How many issues are worked on at once."`
	DailyCap       int      `json:"daily_cap" jsonschema:"How many issues each lane may take in 24 hours. By default 10."`
	Cooldown       Duration `json:"cooldown" jsonschema:"How long an issue rests before it is taken again. By default 1h."`
	DailyBudgetUSD float64  `json:"daily_budget_usd" jsonschema:"What all issues and jobs together may cost in 24 hours, in US dollars. By default 50."`
	AutoMerge      bool     `json:"auto_merge" jsonschema:"Merge an issue's pull request through the queue, once the policy passes it."`
}

// Lanes has the maximum of each lane.
type Lanes struct {
	Delivery int `json:"delivery" jsonschema:"Issues on their way to a pull request. By default 2, and 0 closes the lane."`
	Advisory int `json:"advisory" jsonschema:"Issues that are being refined. By default 4, and 0 closes the lane."`
}

// On reports whether the policy takes any issue.
func (i Intake) On() bool { return len(i.Labels)+len(i.RefineLabels) > 0 }

// Offered returns the labels that an adviser's options may set.
func (i Intake) Offered() []string { return slices.Concat(i.Labels, i.RefineLabels, i.OtherLabels) }

// Lane returns the labels that lead into a lane, and its maximum.
func (i Intake) Lane(lane store.Lane) (labels []string, most int) {
	if lane == store.LaneAdvisory {
		return i.RefineLabels, i.Lanes.Advisory
	}
	return i.Labels, i.Lanes.Delivery
}

func (i *Intake) fill(n jsonc.Node) {
	if !n.Get("lanes").Get("delivery").Exists() {
		i.Lanes.Delivery = 2
	}
	if !n.Get("lanes").Get("advisory").Exists() {
		i.Lanes.Advisory = 4
	}
	i.DailyCap, i.DailyBudgetUSD = cmp.Or(i.DailyCap, 10), cmp.Or(i.DailyBudgetUSD, defaultDailyBudget)
	i.Cooldown.Duration = cmp.Or(i.Cooldown.Duration, time.Hour)
}

// checkIntake also fills in the defaults.
func (p *Policy) checkIntake() error {
	n, i := p.root.Get("intake"), &p.Intake
	if !n.Exists() {
		if len(p.Jobs) > 0 {
			i.DailyBudgetUSD = defaultDailyBudget
		}
		return nil
	}
	lanes, taken := n.Get("lanes"), map[string]string{}
	err := cmp.Or(
		checkIssueLabels(n, "labels", i.Labels, taken), checkIssueLabels(n, "refine_labels", i.RefineLabels, taken),
		checkIssueLabels(n, "other_labels", i.OtherLabels, taken),
		checkLane(lanes.Get("delivery"), i.Lanes.Delivery), checkLane(lanes.Get("advisory"), i.Lanes.Advisory),
		checkPositive(n.Get("daily_cap"), i.DailyCap), checkDollars(n.Get("daily_budget_usd"), i.DailyBudgetUSD),
		checkTime(n.Get("cooldown"), i.Cooldown, maxRunTime))
	i.fill(n)
	switch pools := p.Factory.Pools; {
	case err != nil:
		return err
	case !i.On() && len(p.Jobs) > 0 && n.Get("daily_budget_usd").Exists(): // it is there for the jobs
	case !i.On():
		return n.Errorf("there are no labels, so no issue would be taken").WithHint(`Add some, as in "labels": ["agent-ready"], or remove "intake".`)
	case p.Forge.Use == "" && i.Source.Use == "":
		return n.Errorf("the policy does not say where the issues are").
			WithHint(`Add a forge, as in "forge": { "use": "github", "repo": "team/app" }, or name a tracker as the "source" of "intake".`)
	case len(i.Labels) > 0 && i.Lanes.Delivery > 0 && len(pools.Implement) == 0:
		return n.Get("labels").Errorf("no agent could implement these issues").WithHint(`Name one under "agents", and add it to factory.pools.implement.`)
	case len(i.RefineLabels) > 0 && i.Lanes.Advisory > 0 && len(pools.Advisers()) == 0:
		return n.Get("refine_labels").Errorf("no agent could refine these issues").WithHint(`Name one under "agents", and add it to factory.pools.advise.`)
	}
	return nil
}

// checkIssueLabels notes in taken which key has each label, by its lower-case form.
func checkIssueLabels(intake jsonc.Node, key string, labels []string, taken map[string]string) error {
	if len(labels) > maxIntakeLabels {
		return intake.Get(key).Errorf("there are %d, and the limit is %d", len(labels), maxIntakeLabels)
	}
	for i, n := range intake.Get(key).Elements() {
		label := labels[i]
		switch other := taken[strings.ToLower(label)]; {
		case label == "" || len(label) > maxLabelBytes || label != strings.TrimSpace(label) || strings.ContainsFunc(label, unicode.IsControl):
			return n.Want(`the name of a label, such as "agent-ready", with no space around it`)
		case strings.Contains(label, ","): // forges read it as two labels
			return n.Errorf("a label cannot have a comma").WithHint(`List each by itself, as in ["agent-ready", "bug"]. An issue needs only one of them.`)
		case other != "":
			return n.Errorf("the label %q is in %q already", label, other).WithHint("List each label once. Letter case makes no difference.")
		}
		taken[strings.ToLower(label)] = key
	}
	return nil
}

func checkLane(n jsonc.Node, most int) error {
	if most < 0 || most > maxParallel {
		return n.Want(fmt.Sprintf("a number from 0, which closes the lane, to %d", maxParallel))
	}
	return nil
}

// powers says, for a person to confirm, what will happen with nobody there.
func (i Intake) powers() (sentences []string) {
	if !i.On() {
		return nil
	}
	var labels []string
	for _, label := range slices.Concat(i.Labels, i.RefineLabels) {
		labels = append(labels, fmt.Sprintf("%q", label))
	}
	sentences = append(sentences, fmt.Sprintf("Agents work on issues that a writer labels %s, for up to %s a day.",
		english.WordSeries(labels, "or"), store.Dollars(i.DailyBudgetUSD)))
	if i.AutoMerge {
		sentences = append(sentences, "auto_merge: their work is merged as soon as the policy passes it, even if no person has seen it.")
	}
	return sentences
}

func newPowers(before, after *Policy) []string {
	known := before.powers()
	return slices.DeleteFunc(after.powers(), func(sentence string) bool { return slices.Contains(known, sentence) })
}

func (p *Policy) powers() []string {
	return slices.Concat(p.Intake.powers(), p.Chat.powers(), p.jobPowers(), p.Notes.Embeddings.powers())
}
