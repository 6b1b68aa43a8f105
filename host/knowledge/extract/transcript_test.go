package extract_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/knowledge/extract"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

func TestTranscripts_TakeWhatIsNewInThisRepository(t *testing.T) {
	m := newMine(t)
	// Each line is a kind of event, and its text.
	archive := extract.Archive{Agent: "any", Folders: []string{t.TempDir(), filepath.Join(t.TempDir(), "none")}}
	archive.Parse = func(_ context.Context, lines []string) (events []abi.Event, _ error) {
		for _, line := range lines {
			kind, text, _ := strings.Cut(line, " ")
			events = append(events, abi.Event{Kind: abi.EventKind(kind), Text: text})
		}
		return events, nil
	}
	write := func(name, text string) {
		file, err := os.OpenFile(filepath.Join(archive.Folders[0], name+".jsonl"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
		require.NoError(t, err)
		defer file.Close()
		_, err = file.WriteString(text)
		require.NoError(t, err)
	}
	runs := filepath.Join(m.Dir, "runs")
	take := func() (texts []string) {
		_, err := m.Transcripts(t.Context(), []extract.Archive{archive}, runs)
		require.NoError(t, err)
		for _, in := range m.gather() {
			texts = append(texts, in.Text)
		}
		return texts
	}
	m.Write("vendor/lib/.git", "gitdir: elsewhere")
	m.update(func(tx *store.Tx) error {
		a, _ := m.start(tx, abi.RolePlan)
		a.Session = "turn"
		return tx.SaveAttempt(a)
	})
	for name, folder := range map[string]string{"beside": m.Dir + "-2", "nested": filepath.Join(m.Dir, "vendor", "lib"), "run": filepath.Join(runs, "r1"), "turn": m.Dir} {
		write(name, "session "+name+"\nfolder "+folder+"\ntext This is no session of the user's here.\n")
	}
	write("ours", "session s1\r\nfolder "+filepath.Join(m.Dir, "price")+"\r\nprompt Why do refunds round down?\r\ntext "+strings.Repeat("x", 1<<20)+"\ntext Because the")
	assert.Equal(t, []string{"[person] Why do refunds round down?"}, take())
	assert.Len(t, take(), 1)

	write("ours", " tax office says so.\nfolder "+t.TempDir()+"\ntext This was said in another project.\n")
	assert.Equal(t, []string{"[person] Why do refunds round down?", "Because the tax office says so."}, take())
	write("ours", "text This was said in that other project too.\n")
	assert.Len(t, take(), 2)
	assert.Equal(t, store.Provenance{Source: "transcript", Agent: "any", Session: "s1"}, m.gather()[0].Provenance)
}
