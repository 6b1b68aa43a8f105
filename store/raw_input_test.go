package store

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/pgtest"
)

func TestRawInput_CanOnlyLoseItsText(t *testing.T) {
	db, err := Create(t.Context(), pgtest.AddressOrFile(t))
	require.NoError(t, err)
	defer db.Close()
	_, err = Write(t.Context(), db, func(tx *Tx) (bool, error) { return tx.AddRawInput(RawInput{ID: "a", Text: "Said"}) })
	require.NoError(t, err)
	try := func(statement string) error {
		return db.Update(t.Context(), func(tx *Tx) error { return tx.exec(statement) })
	}
	for _, statement := range []string{`UPDATE raw_inputs SET text = 'Other'`, `UPDATE raw_inputs SET provenance = '{}'`, `DELETE FROM raw_inputs`} {
		assert.ErrorContains(t, try(statement), "a raw input cannot be", statement)
	}
	assert.NoError(t, try(`UPDATE raw_inputs SET text = ''`))
}
