package web

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"math"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/knowledge/note"
	"github.com/sluice/sluice/host/overview"
	"github.com/sluice/sluice/host/policy/gate"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/host/work"
)

//go:embed templates
var templateFiles embed.FS

// page is what a template shows.
type page struct {
	// Name is the template's, and Tab that of the part of the console that it is in.
	Name, Tab, Title string
	// Restless is true if it can change with no event, and so is asked for again soon.
	Restless bool
	Data     any

	Repository, Caller string
	Waiting            int
	// Scope names the repository and the person, to whom the browser's drafts belong.
	Scope   string
	Errands []errand
	// Team is true on a team's server, which has sessions in place of a secret.
	Team bool
}

type pageFunc func(*http.Request) (page, error)

// templates holds each page with the layout and the parts that pages share.
var templates = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("").Funcs(functions()).ParseFS(templateFiles, "templates/shared/*"))
	files, _ := fs.Glob(templateFiles, "templates/*.html") // the pattern is sound
	pages := map[string]*template.Template{}
	for _, file := range files {
		pages[strings.TrimSuffix(path.Base(file), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(templateFiles, file))
	}
	return pages
})

func (c *console) render(build pageFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		status := http.StatusOK
		p, err := build(r)
		waiting, waitingErr := c.Overview().Waiting(r.Context())
		if err := cmp.Or(err, waitingErr); err != nil {
			explained := api.Disclose(r.Context(), err)
			status = explained.Code.Status()
			p = page{Name: "error", Title: http.StatusText(status), Data: explained}
		}
		p.Tab, p.Repository, p.Caller, p.Waiting = cmp.Or(p.Tab, p.Name), c.Repository(), c.Name(), waiting
		p.Team = c.root == ""
		p.Scope = fmt.Sprintf("%.12x", sha256.Sum256([]byte(c.root+"\x00"+c.Name())))
		errands, busy := errandsFor(r, c.Name())
		p.Errands, p.Restless = errands, p.Restless || busy
		WritePage(w, status, templates()[p.Name].Lookup("layout"), p)
	}
}

// WriteFailure answers a browser that follows a link with a page, and any other caller with JSON.
// The page tells nothing of the repository, and is not asked for again.
func WriteFailure(w http.ResponseWriter, r *http.Request, err error) {
	if !strings.Contains(r.Header.Get("Accept"), "text/html") {
		WriteError(w, r, err)
		return
	}
	explained := api.Disclose(r.Context(), err)
	status := explained.Code.Status()
	WritePlain(w, status, "error", http.StatusText(status), explained)
}

// WritePlain answers with a template of the console's, in a frame that tells nothing of the repository.
func WritePlain(w http.ResponseWriter, status int, name, title string, data any) {
	WritePage(w, status, templates()[name].Lookup("plain"), page{Name: name, Title: title, Data: data})
}

// WritePage answers with the whole of a page, or with why it cannot be made.
func WritePage(w http.ResponseWriter, status int, page *template.Template, data any) {
	var html bytes.Buffer
	if err := page.Execute(&html, data); err != nil {
		http.Error(w, "This page cannot be shown: "+err.Error(), http.StatusInternalServerError)
		return
	}
	answer(w, status, "text/html; charset=utf-8", html.Bytes())
}

func functions() template.FuncMap {
	return template.FuncMap{
		"asset":    Asset,
		"script":   pageScript,
		"sentence": safetext.Sentence,
		"capital":  safetext.Capital,
		"cite":     note.Cite,
		"line":     safetext.Fold,
		"lines":    func(text string) string { return strings.Join(safetext.Lines(text), "\n") },
		"brief": func(runes int, text string) string {
			if first, _, _ := strings.Cut(text, "\n"); len([]rune(first)) > runes || first != text {
				text = strings.TrimSuffix(fmt.Sprintf("%.*s", runes, first), ".") + "…"
			}
			return safetext.Line(text)
		},
		// Every second piece is code.
		"pieces":  func(text string) []string { return strings.Split(safetext.Fold(text), "`") },
		"odd":     func(n int) bool { return n%2 == 1 },
		"next":    func(n int) int { return n + 1 },
		"segment": url.PathEscape,
		"short":   func(id string) string { return fmt.Sprintf("%.12s", id) },
		"words":   func(name any) string { return strings.ReplaceAll(fmt.Sprint(name), "_", " ") },
		"number":  func(n int) string { return humanize.Comma(int64(n)) },
		"count":   func(n int, noun string) string { return english.Plural(n, noun, "") },
		"ago": func(t work.Time) string {
			return humanize.CustomRelTime(t.Std(), time.Now(), "ago", "from now", calmTimes)
		},
		"happened": func(kind work.EventKind) string {
			return strings.ReplaceAll(strings.TrimPrefix(string(kind), "task."), ".", " ")
		},
		"took":         func(d time.Duration) string { return d.Round(roughly(d)).String() },
		"statuses":     work.Statuses,
		"summarize":    overview.Summarize,
		"byConductor":  func(d run.Decision) bool { return d.ChosenBy == run.Conductor },
		"chosen":       run.Chosen,
		"consequence":  run.Consequence,
		"terms":        run.TermsOf,
		"childHeading": run.ChildHeading,
		"standing":     gate.Standing,
		"describe":     gate.Describe,
	}
}

// calmTimes count no seconds, which would make a page flicker.
var calmTimes = []humanize.RelTimeMagnitude{
	{D: time.Minute, Format: "now", DivBy: 1},
	{D: 2 * time.Hour, Format: "%d min %s", DivBy: time.Minute},
	{D: 4 * humanize.Day, Format: "%d h %s", DivBy: time.Hour},
	{D: math.MaxInt64, Format: "%d days %s", DivBy: humanize.Day},
}

// roughly returns the unit that leaves a duration two digits.
func roughly(d time.Duration) time.Duration {
	unit := time.Nanosecond
	for d/unit >= 100 {
		unit *= 10
	}
	return unit
}
