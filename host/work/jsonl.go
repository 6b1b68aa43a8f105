package work

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sluice/sluice/host/sys/fault"
)

// The limits of one import.
const (
	maxDrafts    = 1_000_000
	maxLineBytes = 4 << 20
	maxFileBytes = 1 << 30
)

const jsonlHint = `Write one task on each line, as in {"task_id":"b","title":"Second","dependencies":["a"]}.`

// ReadJSONL reads one task from each line of a file, which errors call name.
// Blank lines, comments and trailing commas are allowed. A line may have any
// field that a task prints; those that only work can set are ignored.
func ReadJSONL(name string, file io.Reader) ([]Draft, error) {
	var drafts []Draft
	err := scanJSONL(name, file, func(number int, line []byte) (bool, error) {
		draft, err := parseLine(line)
		if errors.Is(err, io.EOF) {
			return false, nil
		}
		draft.Place = fmt.Sprintf("%s:%d", name, number)
		drafts = append(drafts, draft)
		return true, draft.blame(err)
	})
	if err != nil {
		return nil, err
	}
	return drafts, nil
}

// MeasureJSONL refuses a file that is plainly past the limits of [ReadJSONL]. It parses
// nothing and holds nothing.
func MeasureJSONL(name string, file io.Reader) error {
	return scanJSONL(name, file, func(_ int, line []byte) (bool, error) { return line[0] == '{', nil })
}

// scanJSONL enforces the limits, and gives visit each line that is not blank.
func scanJSONL(name string, file io.Reader, visit func(number int, line []byte) (isTask bool, err error)) error {
	lines := bufio.NewScanner(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxLineBytes)
	number, size, tasks := 0, 0, 0
	for lines.Scan() {
		number, size = number+1, size+len(lines.Bytes())+1
		if line := bytes.TrimSpace(lines.Bytes()); len(line) > 0 {
			isTask, err := visit(number, line)
			if err != nil {
				return err
			}
			if isTask {
				tasks++
			}
		}
		if tasks > maxDrafts || size > maxFileBytes {
			return fault.TooLarge.New("%s has more than %d tasks or %d bytes", name, maxDrafts, maxFileBytes).WithHint("Split the file.")
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fault.TooLarge.New("%s:%d: the line has more than %d bytes", name, number+1, maxLineBytes).WithHint(jsonlHint)
	}
	return lines.Err()
}

// parseLine returns io.EOF for a line that holds no task.
func parseLine(line []byte) (Draft, error) {
	if line[0] == '#' {
		return Draft{}, io.EOF
	}
	if err := checkText("line", string(line), maxLineBytes); err != nil {
		return Draft{}, err
	}
	// As the body of a list, the line may end in a comma or be only a comment.
	list, err := hujson.Standardize(fmt.Appendf(nil, "[%s\n]", line))
	if err != nil {
		_, cause, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ": ") // its position is within the list
		return Draft{}, fault.Invalid.New("the line is not a whole JSON object: %s", cause).WithHint(jsonlHint)
	}
	var tasks []Task
	decoder := json.NewDecoder(bytes.NewReader(list))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&tasks); err != nil {
		return Draft{}, fault.Invalid.New("%s", describeJSONError(err)).WithHint(jsonlHint + " For another tracker's file, give --from.")
	}
	switch len(tasks) {
	case 0:
		return Draft{}, io.EOF
	case 1:
		draft := Draft{Spec: tasks[0].Spec, Note: tasks[0].Note}
		if tasks[0].Status != "" {
			draft.Status, err = ParseStatus(string(tasks[0].Status))
		}
		return draft, err
	}
	return Draft{}, fault.Invalid.New("the line holds %d tasks", len(tasks)).WithHint(jsonlHint)
}

func describeJSONError(err error) string {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case !ok:
		return strings.TrimPrefix(err.Error(), "json: ")
	case wrong.Field == "":
		return "the line is a JSON " + wrong.Value + ", not an object"
	}
	return fmt.Sprintf("%s cannot be a JSON %s", strings.TrimPrefix(wrong.Field, "Spec."), wrong.Value)
}

// DraftOf returns what of a task an export carries. A claim or a review belongs
// to one store, so such a task is imported as ready.
func DraftOf(task Task) Draft { return Draft{Spec: task.Spec, Status: task.Status, Note: task.Note} }
