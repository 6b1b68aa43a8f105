package process

import (
	"os"
	"strings"
)

// Wrap returns a command line that runs argv under a sandbox's command line, in
// which "{home}" and each "{key}" of places are replaced by their folders.
func Wrap(sandbox []string, places map[string]string, argv ...string) []string {
	var pairs, wrapped []string
	if home, err := os.UserHomeDir(); err == nil { // else the sandbox refuses a path that is not there
		pairs = []string{"{home}", home}
	}
	for key, place := range places {
		pairs = append(pairs, "{"+key+"}", place)
	}
	replacer := strings.NewReplacer(pairs...)
	for _, argument := range sandbox {
		wrapped = append(wrapped, replacer.Replace(argument))
	}
	return append(wrapped, argv...)
}
