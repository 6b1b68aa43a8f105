package extract

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

const (
	// A longer line of a transcript is passed over. It has an image, or a whole file.
	maxLineBytes = 1 << 20
	// An adapter reads about so much at once, and at first only enough to tell whose session it is.
	parsedAtOnce, peekedAtOnce = 512 << 10, 1 << 10
	// A session must name its folder within so many bytes.
	maxPeekedBytes = 4 << 20
	// Of one file, a call takes so much, and the next goes on from there.
	maxTakenBytes = 256 << 20
)

// Archive is the sessions that one agent keeps on this machine.
type Archive struct {
	Agent   string
	Folders []string
	// Parse answers [abi.MethodTranscript].
	Parse func(ctx context.Context, lines []string) ([]abi.Event, error)
}

// Transcripts makes raw inputs of what is new in the sessions that took place in this repository, and
// counts them. Only the user whose sessions they are may ask for that. Those beneath the folder
// runs are of Sluice's own turns, and are left out. One that cannot be read holds up no other.
func (s Service) Transcripts(ctx context.Context, archives []Archive, runs string) (added int, err error) {
	t := taking{Service: s, runs: resolved(runs)}
	if t.roots, err = s.Notes.Repo.WorktreeRoots(ctx); err != nil {
		return 0, err
	}
	if t.distress, err = store.Read(ctx, s.Notes.DB, readDistress); err != nil {
		return 0, err
	}
	var failure error
	for _, t.Archive = range archives {
		for _, folder := range t.Folders {
			_ = filepath.WalkDir(resolved(folder), func(path string, entry fs.DirEntry, err error) error { // its errors are all kept here
				if err == nil && entry.Type().IsRegular() && filepath.Ext(path) == ".jsonl" {
					var n int
					n, err = t.take(ctx, path)
					added += n
				}
				if failure == nil && err != nil && !errors.Is(err, fs.ErrNotExist) {
					failure = fmt.Errorf("read the transcript %s: %w", path, err)
				}
				return ctx.Err()
			})
		}
	}
	return added, failure
}

// taking is one call of [Service.Transcripts].
type taking struct {
	Service
	Archive
	roots    []string
	runs     string
	distress *phrases
}

// take stores what follows a file's mark, and moves that in the same transaction.
func (t taking) take(ctx context.Context, path string) (int, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	// An agent may move the file, whose name has the session's id.
	name := fmt.Sprintf("%s %.16x", t.Agent, sha256.Sum256([]byte(filepath.Base(path))))
	mark := func(tx *store.Tx) (store.TranscriptMark, error) { return tx.TranscriptMark(name) }
	from, err := store.Read(ctx, t.Notes.DB, mark)
	if err != nil {
		return 0, err
	}
	if info, err := file.Stat(); err != nil || info.Size() <= from.Place {
		return 0, err
	}
	session, ours, err := t.identify(ctx, file)
	if err != nil || !ours {
		return 0, err
	}
	entries, to, err := t.read(ctx, file, from)
	if err != nil {
		return 0, err
	}
	var inputs []store.RawInput
	var partial error
	for _, text := range pack(entries) {
		in := store.RawInput{Provenance: store.Provenance{Source: fromTranscript, Agent: t.Agent, Session: session}}
		if in.Text, err = t.screened(ctx, text, t.distress); errors.Is(err, errSkipped) {
			partial = errors.New("the gates for notes cannot judge a part of it, which is left out")
		} else if err != nil {
			return 0, err
		}
		inputs = append(inputs, in)
	}
	added, err := store.Write(ctx, t.Notes.DB, func(tx *store.Tx) (int, error) {
		if now, err := mark(tx); err != nil || now != from {
			return 0, err
		}
		if err := tx.SetTranscriptMark(name, to); err != nil {
			return 0, err
		}
		return keep(tx, inputs...)
	})
	return added, cmp.Or(err, partial)
}

// identify reads no more of a session than it takes to tell whether it began in this repository, and
// outside any run.
func (t taking) identify(ctx context.Context, file io.ReaderAt) (session string, ours bool, err error) {
	var folder string
	_, err = t.parse(ctx, io.NewSectionReader(file, 0, maxPeekedBytes), peekedAtOnce, func(event abi.Event) bool {
		if event.Kind == abi.EventSession && session == "" {
			session = fmt.Sprintf("%.100s", controls().ReplaceAllString(event.Text, ""))
		} else if event.Kind == abi.EventFolder {
			folder = event.Text
		}
		return folder == ""
	})
	if err != nil || !t.owns(folder) {
		return session, false, err
	}
	ofTurn, err := store.Read(ctx, t.Notes.DB, func(tx *store.Tx) (bool, error) { return tx.IsTurnSession(session) })
	return session, !ofTurn, err
}

// read returns what was said and done after a mark, while the session was in this repository.
func (t taking) read(ctx context.Context, file io.ReaderAt, at store.TranscriptMark) (entries []string, _ store.TranscriptMark, _ error) {
	var folder string
	length, err := t.parse(ctx, io.NewSectionReader(file, at.Place, maxTakenBytes), parsedAtOnce, func(event abi.Event) bool {
		if event.Kind == abi.EventFolder && event.Text != folder {
			folder, at.Away = event.Text, !t.owns(event.Text)
		} else if entry := describe(event); !at.Away && entry != "" {
			entries = append(entries, entry)
		}
		return true
	})
	at.Place += length
	return entries, at, err
}

// parse has the adapter read whole lines, until yield returns false. It returns how many bytes those
// had. A last line without an end is still being written, and is left.
func (t taking) parse(ctx context.Context, r io.Reader, atOnce int, yield func(abi.Event) bool) (length int64, _ error) {
	lines := bufio.NewReaderSize(r, maxLineBytes)
	for ended := false; !ended; {
		var batch []string
		for size, skipped := 0, 0; size < atOnce && !ended; {
			switch line, err := lines.ReadSlice('\n'); {
			case errors.Is(err, bufio.ErrBufferFull):
				skipped += len(line)
			case errors.Is(err, io.EOF):
				ended = true
			case err != nil:
				return length, err
			case skipped > 0:
				length, skipped = length+int64(skipped+len(line)), 0
			default:
				length, size = length+int64(len(line)), size+len(line)
				batch = append(batch, strings.TrimSpace(strings.TrimPrefix(string(line), "\ufeff")))
			}
		}
		events, err := t.Parse(ctx, batch)
		if err != nil || slices.ContainsFunc(events, func(event abi.Event) bool { return !yield(event) }) {
			return length, err
		}
	}
	return length, nil
}

// owns reports whether a folder is in one of the repository's worktrees, and not in another
// repository that lies there.
func (t taking) owns(folder string) bool {
	if !filepath.IsAbs(folder) {
		return false
	}
	folder = resolved(folder)
	if inside, err := filepath.Rel(t.runs, folder); err == nil && filepath.IsLocal(inside) {
		return false
	}
	for ; ; folder = filepath.Dir(folder) {
		if slices.ContainsFunc(t.roots, func(root string) bool { return resolved(root) == folder }) {
			return true
		}
		if _, err := os.Lstat(filepath.Join(folder, ".git")); err == nil || folder == filepath.Dir(folder) {
			return false
		}
	}
}

// resolved follows the links in a path, if it still exists.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return filepath.Clean(path)
}

// pack joins entries into texts that each fit an input. It splits none, and so no key.
func pack(entries []string) (texts []string) {
	for len(entries) > 0 {
		n, size := 1, len(entries[0])+1
		for ; n < len(entries) && size+len(entries[n]) < maxInputBytes; n++ {
			size += len(entries[n]) + 1
		}
		texts, entries = append(texts, strings.Join(entries[:n], "\n")), entries[n:]
	}
	return texts
}
