package toolchain

import (
	"bytes"
	"cmp"
	"fmt"
	"net"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/host/sys/lazy"
	"github.com/sluice/sluice/host/sys/lookpath"
)

// settingsLimit is the size past which a file is taken for something other than settings.
const settingsLimit = 1 << 20

var (
	// A password may hold any character, so all goes up to the last "@" that is not a path's, as in "/@scope".
	userInfo = lazy.Regexp(`://(?:[^\s,|]*[^\s,|/]@|[^\s/]*@)`)
	query    = lazy.Regexp(`(://[^\s?#]*)[?#][^\s,|"']*`)
	webURL   = lazy.Regexp("https?://[^\\s,|\"'`<>()\\[\\]]*(?:\\[[0-9a-fA-F:]+\\][^\\s,|\"'`<>()]*)?")
	harmless = lazy.Regexp(`^(?i:true|false|yes|no|on|off|\d{1,6})$`)
	// guarded keys hold credentials, or would lead a tool past the sandbox's proxy.
	guarded = lazy.Regexp(`auth|token|pass|secret|key|otp|user|credential|proxy`)
	// suspect text keeps a file from being shown as it is, comments and all.
	suspect = lazy.Regexp(`(?i)auth|token|pass|secret|key|otp|credential|\benv\b`)
)

// settings are the user's, as a sandbox may have them.
type settings struct {
	env     []string
	files   map[string][]byte
	paths   []string // that they name
	hide    []string // sources that hold more than a sandbox may see
	above   []string
	indexes []index
	values  map[[2]string]string // by tool and key, whether kept or not
}

// index is a registry that a tool is set to use.
type index struct {
	tool string
	URL  *url.URL
}

func (s settings) value(tool, key string) string {
	return cmp.Or(s.values[[2]string{tool, key}], s.values[[2]string{tool, "global-" + key}])
}

func (m machine) settings() settings {
	s := settings{files: map[string][]byte{}, values: map[[2]string]string{}}
	environment := os.Environ()
	for _, t := range tools() {
		f := filter{machine: m, tool: t, settings: &s}
		for _, file := range t.files {
			f.copy(file)
		}
		for _, name := range t.above {
			if text, ok := readSettings(m.inHome(name)); ok && !suspect().Match(text) && withoutCredentials(string(text)) == string(text) {
				s.above = append(s.above, m.inHome(name))
			}
		}
		for _, entry := range environment {
			name, value, _ := strings.Cut(entry, "=")
			if key, ok := strings.CutPrefix(strings.ToLower(name), t.prefix); ok {
				if kept := f.keep(normalKey(key), value); kept != nil {
					s.env = append(s.env, fmt.Sprint(name, "=", kept))
				}
			}
		}
	}
	if os.Geteuid() == 0 { // Yarn 1 keeps root's cache in /usr, and reads this path as relative to the file
		s.files[".yarnrc"] = append(s.files[".yarnrc"], "--cache-folder \".cache/yarn\"\n"...)
	}
	return s
}

// filter takes one tool's settings.
type filter struct {
	machine
	tool
	*settings
	// withheld is set once a credential or a proxy has been taken out.
	withheld bool
}

func (f *filter) copy(file settingsFile) {
	all := table{}
	for _, place := range file.sources {
		source := f.inHome(place)
		text, ok := readSettings(source)
		if !ok {
			continue
		}
		if !filepath.IsAbs(place) && lookpath.InRepository(source, "") {
			continue // a change could choose its own hosts and paths there
		}
		found := file.format.decode(bytes.TrimPrefix(text, []byte("\ufeff")))
		if isSystem(source) && f.withholds(found) {
			f.hide = append(f.hide, source)
		}
		merge(all, found)
	}
	kept, _ := f.keep("", all).(table)
	if text, err := file.format.encode(kept); err == nil && len(kept) > 0 {
		f.settings.files[file.name] = text
	}
}

func readSettings(path string) ([]byte, bool) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > settingsLimit {
		return nil, false
	}
	text, err := os.ReadFile(path)
	return text, err == nil
}

// withholds reports whether a file has a credential or a proxy. It notes nothing.
func (f *filter) withholds(file table) bool {
	trial := filter{machine: f.machine, tool: f.tool, settings: &settings{values: map[[2]string]string{}}}
	trial.keep("", file)
	return trial.withheld
}

// keep returns what a sandbox may have of a value, or nil. It notes the paths and indexes in it.
func (f *filter) keep(key string, value any) any {
	switch value := value.(type) {
	case table:
		kept := table{}
		for name, part := range value {
			if strings.HasSuffix(name, "env") {
				continue // the variables that a tool sets may be anything
			}
			if part = f.keep(strings.TrimPrefix(key+"-"+normalKey(name), "-"), part); part != nil {
				kept[name] = part
			}
		}
		if len(kept) == 0 {
			return nil
		}
		return kept
	case []any:
		var kept []any
		for _, part := range value {
			if part = f.keep(key, part); part != nil {
				kept = append(kept, part)
			}
		}
		if len(kept) == 0 {
			return nil
		}
		return kept
	case bool:
		f.values[[2]string{f.name, key}] = strconv.FormatBool(value)
	case string:
		f.values[[2]string{f.name, key}] = strings.Trim(value, `"'`)
		if matches(key, f.tool.indexes) || matches(key, f.tool.paths) || matches(key, f.plain) {
			return f.keepText(key, value)
		}
	}
	if matches(key, f.plain) || !f.listedOnly && !guarded().MatchString(key) && harmless().MatchString(fmt.Sprint(value)) {
		return value
	}
	f.withheld = f.withheld || guarded().MatchString(key)
	return nil
}

func (f *filter) keepText(key, value string) string {
	text := withoutCredentials(value)
	f.withheld = f.withheld || text != value
	if matches(key, f.tool.indexes) {
		for _, u := range urlsIn(text) {
			f.settings.indexes = append(f.settings.indexes, index{f.name, u})
		}
	}
	if matches(key, f.tool.paths) {
		for _, list := range append(strings.Fields(text), text) {
			if list = strings.TrimPrefix(strings.Trim(list, `"'`), "file://"); !strings.Contains(list, "://") {
				for _, path := range lookpath.Entries(f.expand(list)) {
					f.settings.paths = append(f.settings.paths, filepath.Clean(path))
				}
			}
		}
	}
	return text
}

// expand replaces a leading tilde, as most of the tools do.
func (m machine) expand(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return m.inHome(rest)
	}
	return path
}

// normalKey is the same for a key in a file and for the variable that sets it.
func normalKey(key string) string {
	return strings.ReplaceAll(strings.ToLower(strings.Trim(key, `"'[]`)), "_", "-")
}

func matches(key string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if !strings.Contains(pattern, "*") {
			return pattern == key
		}
		ok, _ := path.Match(pattern, key) // the patterns are ours
		return ok
	})
}

// withoutCredentials takes the user, the password and the query out of each URL in a text.
func withoutCredentials(text string) string {
	return query().ReplaceAllString(userInfo().ReplaceAllString(text, "://"), "$1")
}

func urlsIn(text string) (urls []*url.URL) {
	for _, found := range webURL().FindAllString(withoutCredentials(text), -1) {
		if u, err := url.Parse(found); err == nil && u.Hostname() != "" {
			urls = append(urls, u)
		}
	}
	return urls
}

func hostPort(u *url.URL) string {
	port := "443"
	if u.Scheme == "http" {
		port = "80"
	}
	return net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), port))
}
