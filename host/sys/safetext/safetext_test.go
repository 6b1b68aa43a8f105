package safetext_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sluice/sluice/host/sys/safetext"
)

func TestLines_SpellOutWhatATerminalWouldObey(t *testing.T) {
	assert.Equal(t, []string{"é\tb", `\x1b[2J`, `ok\rno`, `a\u202eb\u009b`}, safetext.Lines("é\tb\r\n\x1b[2J\nok\rno\na\u202eb\u009b"))
}

func TestCuts_LeaveNoPartOfACharacter(t *testing.T) {
	assert.Equal(t, "aé", safetext.Excerpt("aé", 3))
	assert.Equal(t, "a…", safetext.Excerpt("aé", 2))
	assert.Equal(t, "a", safetext.Tail("éa", 2))
	assert.Equal(t, "éa", safetext.Tail("éa", 9))
}
