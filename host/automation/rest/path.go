package rest

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/sys/lazy"
)

// Beneath returns the URL of a path that a plugin has given, which may have a query, unless that leaves the root.
func Beneath(root *url.URL, path string) (*url.URL, error) {
	u, err := url.Parse(root.String() + path)
	if err != nil || !strings.HasPrefix(path, "/") || strings.ContainsAny(path, "# ") || !Within(u, root) {
		return nil, fmt.Errorf("%.200q is not an escaped path within the API", path)
	}
	return u, nil
}

// Within reports whether a URL is at or beneath a root, however a server decodes its path.
func Within(u, root *url.URL) bool {
	path := Decoded(u.EscapedPath())
	climbs := func(segment string) bool {
		name, _, _ := strings.Cut(segment, ";")
		return name == "." || name == ".."
	}
	return u.Scheme == root.Scheme && strings.EqualFold(u.Host, root.Host) && u.User == nil && u.Opaque == "" &&
		strings.HasPrefix(u.EscapedPath()+"/", root.EscapedPath()+"/") &&
		!strings.ContainsAny(path, "\\\x00") && !slices.ContainsFunc(strings.Split(path, "/"), climbs)
}

var escape = lazy.Regexp(`%(25)*[[:xdigit:]]{2}`)

// Decoded undoes a path's escapes, as often as a chain of proxies might.
func Decoded(path string) string {
	return escape().ReplaceAllStringFunc(path, func(escaped string) string {
		plain, _ := url.PathUnescape("%" + escaped[len(escaped)-2:]) // the pattern allows only what it takes
		return plain
	})
}
