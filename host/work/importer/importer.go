// Package importer reads other trackers' files as drafts of tasks, through importer plugins.
//
// It is not a public API; only sdk/... is.
package importer

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/jsonc"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
)

// OwnFormat is the format that `work export` prints, which needs no plugin.
const OwnFormat = "jsonl"

// The limits of what an importer reads and returns.
const (
	maxImportBytes = 128 << 20
	maxImportTasks = 1_000_000
)

// Request asks for a file's tasks to be added.
type Request struct {
	File io.Reader
	// Name is what errors call the file.
	Name string
	// From is [OwnFormat] or an importer.
	From string
	// Board, if set, takes every task.
	Board  string
	DryRun bool
}

// Report says what an import added.
type Report struct {
	work.Imported
	DryRun bool `json:"dry_run"`
	// Notes hold the importer's own text.
	Notes []abi.ImportNote `json:"notes"`
}

// Read returns a file's tasks, and what its importer has to say of them.
func Read(ctx context.Context, policies policy.InForce, request Request) ([]work.Draft, []abi.ImportNote, error) {
	if !strings.EqualFold(request.From, OwnFormat) {
		return runImporter(ctx, policies, request)
	}
	drafts, err := vet(request.Name, request.File, work.MeasureJSONL, work.ReadJSONL)
	return drafts, nil, err
}

// Formats lists what [Request.From] may be.
func Formats(offer *plugin.Offer) []string {
	formats := []string{OwnFormat}
	for _, p := range offer.Plugins {
		formats = append(formats, p.Name)
	}
	return formats
}

func runImporter(ctx context.Context, policies policy.InForce, request Request) ([]work.Draft, []abi.ImportNote, error) {
	offer, err := policies.Offer(ctx, abi.KindImporter)
	if err != nil {
		return nil, nil, err
	}
	at := slices.IndexFunc(offer.Plugins, func(p plugin.Plugin) bool { return strings.EqualFold(p.Name, request.From) })
	if at < 0 {
		formats := Formats(offer)
		return nil, nil, fault.Invalid.New("cannot import from %q%s", request.From, jsonc.Suggest(request.From, formats)).
			WithHint("Use one of: %s. An importer that you add is in force after `sluice policy apply`.", strings.Join(formats, ", "))
	}
	text, err := vet(request.Name, request.File, measureImport, readImport)
	if err != nil {
		return nil, nil, err
	}
	result, err := plugin.Call[abi.ImportResult](ctx, offer, offer.Plugins[at], plugin.Request{
		Method: abi.MethodImport, Input: abi.ImportInput{Name: filepath.Base(request.Name), Text: text}, Limits: importLimits(len(text)),
	})
	if err != nil {
		return nil, nil, err
	}
	drafts, err := acceptImport(offer.Plugins[at], request.Name, result)
	return drafts, result.Notes, err
}

// decoded ends one byte past the limit.
func decoded(file io.Reader) io.Reader {
	return io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxImportBytes+1)
}

func checkSize(name string, size int64) error {
	if size > maxImportBytes {
		return fault.TooLarge.New("%s is larger than the limit of %d MiB", name, maxImportBytes>>20).WithHint("Export less, such as only the open tasks.")
	}
	return nil
}

func measureImport(name string, file io.Reader) error {
	size, err := io.Copy(io.Discard, decoded(file))
	return cmp.Or(err, checkSize(name, size))
}

func readImport(name string, file io.Reader) (string, error) {
	content, err := io.ReadAll(decoded(file))
	if err := cmp.Or(err, checkSize(name, int64(len(content)))); err != nil { // the file may have grown
		return "", err
	}
	if len(bytes.TrimSpace(content)) == 0 {
		return "", fault.Invalid.New("%s is empty", name).WithHint("Check that the export succeeded.")
	}
	number := 0
	for line := range bytes.Lines(content) {
		if number++; !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return "", fault.Invalid.New("%s: the line is not UTF-8 text", place(name, number)).WithHint("Save the file as UTF-8.")
		}
	}
	return jsonc.Text(content), nil
}

// importLimits grow with the file, since an importer holds all of it.
func importLimits(size int) runtime.Limits {
	return runtime.Limits{
		Time:   30*time.Second + time.Duration(size>>20)*3*time.Second,
		Memory: min(512<<20+64*size, 3<<30),
		Input:  1<<20 + 6*size, // a byte can become \u003c
		Output: 64<<20 + 6*size,
	}
}

// acceptImport checks what only a plugin could get wrong. The drafts are still to
// be checked as any others are.
func acceptImport(importer plugin.Plugin, name string, result abi.ImportResult) ([]work.Draft, error) {
	switch problem := result.Problem; {
	case problem != nil:
		return nil, fault.Invalid.New("%s: %.2000s", place(name, problem.Line), problem.Message).
			WithHint("%.2000s", cmp.Or(problem.Hint, "Nothing was imported. Mend the file, or check --from."))
	case result.Tasks == nil:
		return nil, importer.Failure(fmt.Errorf("importer %q answered with neither tasks nor a problem", importer.Name))
	case len(result.Tasks) > maxImportTasks:
		return nil, fault.TooLarge.New("%s has more than %d tasks", name, maxImportTasks).WithHint("Split the file.")
	}
	drafts := make([]work.Draft, len(result.Tasks))
	for i, t := range result.Tasks {
		if !slices.Contains([]abi.DraftStatus{abi.DraftOpen, abi.DraftDone, abi.DraftBlocked, abi.DraftCancelled}, t.Status) {
			return nil, importer.Failure(fmt.Errorf("importer %q gave task %.200q the unknown status %.40q", importer.Name, t.ID, t.Status))
		}
		drafts[i] = work.Proposed(t)
		drafts[i].Place = place(name, t.Line)
	}
	return drafts, nil
}

func place(name string, line int) string {
	if line <= 0 {
		return name
	}
	return fmt.Sprintf("%s:%d", name, line)
}
