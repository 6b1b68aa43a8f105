package process

import "strings"

// Wrap returns a command line that runs argv under a sandbox's command line, in
// which each "{key}" of places is replaced by its value.
func Wrap(sandbox []string, places map[string]string, argv ...string) []string {
	var pairs, wrapped []string
	for key, place := range places {
		pairs = append(pairs, "{"+key+"}", place)
	}
	replacer := strings.NewReplacer(pairs...)
	for _, argument := range sandbox {
		wrapped = append(wrapped, replacer.Replace(argument))
	}
	return append(wrapped, argv...)
}
