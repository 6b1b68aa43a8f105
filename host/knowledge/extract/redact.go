package extract

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/host/sys/lazy"
	"github.com/sluice/sluice/store"
)

const (
	// Of some work, the gates read maxScreenedBytes, and an input then keeps maxInputBytes.
	maxScreenedBytes, maxInputBytes = 128 << 10, 32 << 10
	// A text ends where it has one key more than this.
	maxKeys = 12

	keyMark = "[Left out, since it may hold a key.]"
	cutMark = "[Left out, for length.]"
)

var (
	// tokens are Sluice's own, which no gate can tell from a digest.
	tokens = lazy.Regexp(fmt.Sprintf(`[0-9a-f]{%d,}`, store.TokenLength))
	// controls are a terminal's sequences, which may stand in the middle of a key, and what no store takes.
	controls = lazy.Regexp(`\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]`)
	escapes  = lazy.Regexp(`\\+(u[0-9a-fA-F]{4}|[nrt"/])`)
	signs    = lazy.Regexp(`(?m)^[-+ ]`)
)

// clean returns the text that may be kept of some work, which is empty if that is too little to quote.
// It fails if the gates cannot judge.
func (s Service) clean(ctx context.Context, text string, distress *phrases) (string, error) {
	text = controls().ReplaceAllString(strings.ToValidUTF8(text, ""), "")
	if address, name := s.Notes.DB.Address(), s.Notes.DB.Name(); address != name {
		text = strings.ReplaceAll(text, address, name)
	}
	lines, err := s.withoutKeys(ctx, clip(strings.Split(text, "\n"), maxScreenedBytes))
	if err != nil {
		return "", err
	}
	lines = clip(slices.DeleteFunc(lines, distress.occurIn), maxInputBytes)
	text = strings.TrimSpace(tokens().ReplaceAllString(strings.Join(lines, "\n"), "[token]"))
	if !isTelling(text) {
		return "", nil
	}
	return text, nil
}

// withoutKeys takes lines out until the gates pass the rest. Gates say only whether a text passes, so
// it searches for the first line with which they refuse. The lines before that stay, since they may be
// what makes a later one a key.
func (s Service) withoutKeys(ctx context.Context, lines []string) ([]string, error) {
	gone := make([]bool, len(lines))
	refused := func(n int) (bool, error) {
		var kept []string
		for i, line := range lines[:n] {
			if !gone[i] {
				kept = append(kept, line)
			}
		}
		return s.refuses(ctx, strings.Join(kept, "\n"))
	}
	// The gates pass what is left of lines[:passed].
	for passed, keys := 0, 0; passed < len(lines); keys++ {
		if no, err := refused(len(lines)); err != nil {
			return nil, err
		} else if !no {
			break
		}
		for end := len(lines); end-passed > 1; {
			middle := (passed + end) / 2
			switch no, err := refused(middle); {
			case err != nil:
				return nil, err
			case no:
				end = middle
			default:
				passed = middle
			}
		}
		from, to := extent(lines, passed)
		if keys == maxKeys {
			to = len(lines)
		}
		for i := from; i < to; i++ {
			gone[i] = true
		}
		passed = to
	}
	var kept []string
	for i, line := range lines {
		if !gone[i] {
			kept = append(kept, line)
		} else if i == 0 || !gone[i-1] {
			kept = append(kept, keyMark)
		}
	}
	return kept, nil
}

// refuses shows the gates a text as it is, without the signs of a diff, and without the escapes of JSON.
func (s Service) refuses(ctx context.Context, text string) (bool, error) {
	readings := []string{text}
	if strings.Contains(text, "\n@@ ") {
		readings = append(readings, signs().ReplaceAllString(text, ""))
	}
	if last := readings[len(readings)-1]; escapes().MatchString(last) {
		readings = append(readings, unescape(last))
	}
	return s.Notes.Refuses(ctx, strings.Join(readings, "\n\n"))
}

// unescape undoes the escapes of JSON, however often they were applied.
func unescape(text string) string {
	return escapes().ReplaceAllStringFunc(text, func(escape string) string {
		code := strings.TrimLeft(escape, `\`)
		if plain, err := strconv.Unquote(`"\` + code + `"`); err == nil {
			return plain
		}
		return code
	})
}

// extent returns the lines that go with one that completes a key. A key may be wrapped, and no gate
// knows the rest of it once its start is gone.
func extent(lines []string, at int) (from, to int) {
	for from = at; from > 0 && hasLongWord(lines[from-1]); {
		from--
	}
	return from, pastMaterial(lines, at+1)
}

// pastMaterial returns the first line, from one on, that could not be a part of a wrapped key.
func pastMaterial(lines []string, i int) int {
	const mostWords = 2 // the last line of a key is short, and may have a sign or a comment's mark
	for i < len(lines) && (hasLongWord(lines[i]) || len(strings.Fields(lines[i])) <= mostWords) {
		i++
	}
	return i
}

func hasLongWord(line string) bool {
	const long = 32
	return slices.ContainsFunc(strings.Fields(line), func(word string) bool { return len(word) >= long })
}

// clip keeps whole lines from the start and, above all, from the end, where work is summed up.
func clip(lines []string, most int) []string {
	size := 0
	for _, line := range lines {
		size += len(line) + 1
	}
	if size <= most {
		return lines
	}
	head, tail, room := 0, len(lines), most-len(cutMark)-1
	for ; room-len(lines[head])-1 >= most*2/3; head++ {
		room -= len(lines[head]) + 1
	}
	for ; tail > head && room > len(lines[tail-1]); tail-- {
		room -= len(lines[tail-1]) + 1
	}
	return slices.Concat(lines[:head], []string{cutMark}, lines[pastMaterial(lines, tail):])
}
