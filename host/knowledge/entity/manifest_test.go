package entity_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/knowledge/entity"
	"github.com/sluice/sluice/host/sys/fault"
)

const shop = `{
  "projects": { "shop": { "name": "Web Shop" } },
  "services": {
    "billing": { "aliases": ["payments", "决済"], "paths": ["./billing/", "cmd/pay*/**"], "part_of": ["shop"], "depends_on": ["Mail"] },
    "mail": { "paths": ["lib/mail/**"], "runs_in": ["environment:staging"] }, // it sends
  },
  "environments": { "staging": {} }
}`

func TestParse_TakesFilesAsTheyAreSaved(t *testing.T) {
	clean, err := entity.Parse("m", []byte(shop))
	require.NoError(t, err)
	billing, err := clean.Find("Service: PAYMENTS")
	require.NoError(t, err)
	assert.Equal(t, []entity.Relation{{Kind: "part_of", To: "project:shop"}, {Kind: "depends_on", To: "service:mail"}}, billing.Relations)
	saved, err := entity.Parse("m", []byte("\ufeff"+strings.ReplaceAll(shop, "\n", "\r\n\r\n")))
	require.NoError(t, err)
	assert.Equal(t, clean, saved)

	for typed, meant := range map[string]string{"service:biling": "service:billing", "project:billing": "service:billing", "staging": "environment:staging"} {
		_, err := clean.Find(typed)
		assert.ErrorContains(t, err, `did you mean "`+meant)
	}
}

func TestParse_SaysWhereAndWhat(t *testing.T) {
	for _, c := range [][3]string{
		{`"services"`, `"Services"`, `m:3: unknown key "Services"; letter case matters`},
		{`["Mail"]`, `["mial"]`, `m:4: services.billing.depends_on[0]: there is no "service:mial"; did you mean "service:mail"?`},
		{`"mail": {`, `"Payments": {`, `m:5: services.Payments: "Payments" already names service:billing`},
		{`"mail": {`, `"e mail": {`, `m:5: services.e mail: a key has only`},
		{`"lib/mail/**"`, `"../mail"`, `m:5: services.mail.paths[0]:`},
		{`["shop"]`, `"shop"`, `m:4: services.billing.part_of: want a list`},
		{`"Web Shop"`, `" "`, `m:2: projects.shop.name: a name needs`},
		{`{} }`, `{ }`, `m:8:`},
	} {
		_, err := entity.Parse("m", []byte(strings.Replace(shop, c[0], c[1], 1)))
		require.ErrorContains(t, err, c[2])
		assert.NotEmpty(t, fault.From(err).Hint)
	}
}

func TestTouched(t *testing.T) {
	m, err := entity.Parse("m", []byte(shop))
	require.NoError(t, err)
	for _, c := range [][3]string{
		{"Retry Payments, on staging", "", "service:billing environment:staging"},
		{"Send an email about the workshop", "** docs/*.md", ""},
		{"决済を直す", "", "service:billing"},
		{"Fix the web-shop", "billing/tax/vat.go", "project:shop service:billing"},
		{"", "cmd/payout/*.go lib/**", "service:billing service:mail"},
	} {
		var touched []string
		for _, e := range m.Touched(c[0], strings.Fields(c[1])) {
			touched = append(touched, e.Anchor)
		}
		assert.Equal(t, c[2], strings.Join(touched, " "), c)
	}
}
