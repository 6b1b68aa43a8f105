package web

import (
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sluice/sluice/host/sys/fault"
)

// recorder takes the deadline that each answer has.
type recorder struct{ *httptest.ResponseRecorder }

func (recorder) SetWriteDeadline(time.Time) error { return nil }

func TestAssets_AreKeptOnlyUnderTheirOwnVersion(t *testing.T) {
	for url, kept := range map[string]bool{Asset("console.css"): true, "/assets/@older/console.css": false, "/assets/console.css": false} {
		w := recorder{httptest.NewRecorder()}
		Assets().ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, url, nil))
		assert.Regexp(t, `(?s)--accent:.*#toast`, w.Body.String(), url)
		assert.Equal(t, kept, w.Header().Get("Cache-Control") != "", url)
	}
}

// There is no build step to find a module that is missing.
func TestAssets_ImportWhatIsExported(t *testing.T) {
	files, _ := assets()
	imports, names := regexp.MustCompile(`(?m)^import (?:\{(.*)\} from )?"(.*)";`), regexp.MustCompile(`[\w$]+`)
	for name, content := range files {
		assert.NotEmpty(t, assetTypes[path.Ext(name)], name)
		for _, found := range imports.FindAllStringSubmatch(string(content), -1) {
			module := string(files[path.Join(path.Dir(name), found[2])])
			assert.NotEmpty(t, module, "%s imports %s", name, found[2])
			for _, wanted := range names.FindAllString(found[1], -1) {
				exported := regexp.MustCompile(`(?m)^export (\w+ |async function |\{ (\w+, )*)` + regexp.QuoteMeta(wanted) + `[ (,]`)
				assert.True(t, exported.MatchString(module), "%s imports %s from %s", name, wanted, found[2])
			}
		}
	}
}

func TestWriteFailure_GivesABrowserAPage(t *testing.T) {
	for accept, want := range map[string]string{
		"text/html,*/*": `(?s)<h1>You may not &lt;b&gt;\.</h1>.*<code>ask</code>`,
		"*/*":           `^\{"error":\{"code":"forbidden"`,
	} {
		w, r := recorder{httptest.NewRecorder()}, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
		r.Header.Set("Accept", accept)
		WriteFailure(w, r, fault.Forbidden.New("you may not <b>").WithHint("Run `ask`."))
		assert.Equal(t, http.StatusForbidden, w.Code)
		assert.Regexp(t, want, w.Body.String())
		assert.NotContains(t, w.Body.String(), "console.js", "its script would ask for the URL again")
	}
}
