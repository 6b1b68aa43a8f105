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

func TestSentence_KeepsTheCaseOfANameAndAnEnd(t *testing.T) {
	for phrase, want := range map[string]string{
		"it failed": "It failed.", "gone.": "Gone.", "it said: ": "It said.", "did you mean b?": "Did you mean b?",
		"al@example.com may not": "al@example.com may not.", "a.js is leased": "a.js is leased.", "": "",
	} {
		assert.Equal(t, want, safetext.Sentence(phrase))
	}
}

func TestAbridge_LeavesNoPartOfAKey(t *testing.T) {
	for most, want := range map[int]string{2: "…", 3: "Use…", 10: "Use…", 11: "Use key_123…", 17: "Use key_123 日…", 18: "Use key_123 日本"} {
		assert.Equal(t, want, safetext.Abridge("Use key_123 日本", most))
	}
}
