//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/work"
)

// Names that are as long as a person may make them, with nowhere to break.
const (
	longID    = "migrate_the_billing_ledger_to_double_entry_bookkeeping_at_last"
	longLabel = "area/payments/reconciliation/nightly/exports/legacy/mainframe"
	longPath  = "services/billing/internal/reconciliation/exports/mainframe/fixed_width_record_writer.go"
)

// furnish gives each page something to show.
func furnish(c *crew) run.Run {
	c.repo.Write("a.js", "export function total(lines) {\n  let sum = 0\n  for (const line of lines) sum += line.price\n  return sum\n}\n")
	c.repo.Write("openspec/changes/add-refunds/proposal.md", "## Why\n")
	c.repo.Write("openspec/changes/add-refunds/tasks.md", "- [x] 1 One\n- [ ] 2 Two\n")
	c.repo.Commit("Add up orders")
	r := c.ask("rounding")

	var tasks strings.Builder
	for _, spec := range []work.Spec{
		{ID: "a", Title: "Count quantities in an order's total", Objective: "An order of three mugs costs as much as one.\nMultiply by the quantity.", Labels: []string{"bug", longLabel}},
		{ID: longID, Title: "Move the ledger to double entry, so that " + longPath + " can go", Labels: []string{longLabel}},
		{ID: "refunds", Title: `Refund <b>part</b> of an order`, Dependencies: []string{"a", longID}},
		{ID: "receipts", Title: "Send a receipt for each refund", Dependencies: []string{"refunds"}},
		{ID: "vat", Title: "Show VAT on invoices", Priority: 2},
	} {
		require.NoError(c.t, json.NewEncoder(&tasks).Encode(spec))
	}
	file := filepath.Join(c.t.TempDir(), "tasks.jsonl")
	require.NoError(c.t, os.WriteFile(file, []byte(tasks.String()), 0o600))
	c.sluice("work", "import", file)
	c.sluice("work", "claim", longID, "--owner", "an.agent.with.a.very.long.name@build-machine-17.example.com", "--path", longPath)
	c.submitA("export function total(lines) {\n  let sum = 0\n  debugger\n  for (const line of lines) sum += line.price * line.quantity // " + longPath + "\n  return sum\n}\n")
	c.sluice("note", "add", "Prices are in cents everywhere but in "+longPath+".", "--anchor", "a.js")
	c.sluice("note", "add", "The staging database refuses connections, so I cannot run the migration.", "--kind", "distress")
	return r
}

func TestConsole_EveryPageIsAccessibleAndFits(t *testing.T) {
	t.Parallel()
	c := newOffice(t)
	r := furnish(c)
	b := c.openConsole()
	b.tolerate("status of 404")

	// No template may be left out.
	unseen := map[string]bool{}
	templates, err := filepath.Glob("../host/surface/web/templates/*.html")
	require.NoError(t, err)
	for _, file := range templates {
		unseen[strings.TrimSuffix(filepath.Base(file), ".html")] = true
	}
	delete(unseen, "signin") // which only a team's server has, and its test audits
	audit := func() {
		name := valueOf[string](b, `document.querySelector("main").classList[0]`)
		delete(unseen, name)
		b.audit(name)
	}

	tabs := valueOf[[]string](b, `[...document.querySelectorAll("#tabs a")].map(tab => tab.pathname)`)
	for _, path := range append(tabs, "/chat", "/sessions", "/tasks/a", "/runs/"+r.ID, "/nowhere") {
		b.visit(path)
		audit()
		// What is folded away must pass too.
		if valueOf[bool](b, `[...document.querySelectorAll("main details:not([open])")].map(fold => fold.open = true).length > 0`) {
			b.audit(fmt.Sprint(valueOf[string](b, `document.querySelector("main").classList[0]`), "-unfolded"))
		}
	}
	b.eval(`localStorage.clear()`)
	b.do(chromedp.Navigate(b.origin))
	b.awaitText("#link", "locked")
	audit()
	assert.Empty(t, unseen)
}
