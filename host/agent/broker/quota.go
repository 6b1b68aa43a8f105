package broker

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/sluice/sluice/host/sys/lazy"
	"github.com/sluice/sluice/sdk/abi"
)

// readings returns an [abi.EventQuota] for each window that the headers of a reply tell of in full.
func readings(windows []abi.QuotaWindow, header http.Header, received time.Time, account string) (events []abi.Event) {
	number := func(name string) float64 {
		n, err := strconv.ParseFloat(header.Get(name), 64)
		if err != nil || n < 0 || math.IsInf(n, 0) {
			return math.NaN()
		}
		return n
	}
	for _, w := range windows {
		used := number(w.Used)
		if w.Used == "" {
			used = 1 - number(w.Remaining)/number(w.Limit)
		} else if w.Percent {
			used /= 100
		}
		resets, known := resetTime(header.Get(w.Reset), received)
		if !known || math.IsNaN(used) || used < 0 {
			continue
		}
		event := abi.Event{Kind: abi.EventQuota, Window: w.Name, Used: &used, ResetsAt: resets.Add(time.Second - 1).Unix()}
		if w.Shared {
			event.Account = account
		}
		events = append(events, event)
	}
	return events
}

func resetTime(text string, received time.Time) (_ time.Time, known bool) {
	if seconds, err := strconv.ParseInt(text, 10, 64); err == nil {
		return time.Unix(seconds, 0), seconds > 0
	}
	if wait, err := time.ParseDuration(text); err == nil {
		return received.Add(wait), true
	}
	at, err := time.Parse(time.RFC3339, text)
	return at, err == nil && at.Unix() > 0
}

// accountOf returns a name that is the same for requests to one host with one credential, and from
// which that cannot be told. It is "" for a request that has none.
func accountOf(out *http.Request) string {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(out.Header)), func(name string) bool { return !accountHeader().MatchString(name) })
	if len(names) == 0 {
		return ""
	}
	digest := sha256.New()
	fmt.Fprintln(digest, out.URL.Host)
	for _, name := range names {
		fmt.Fprintln(digest, out.Header[name])
	}
	return fmt.Sprintf("%.4x", digest.Sum(nil))
}

// accountHeader is narrower than [credential], which also matches what differs in each request.
var accountHeader = lazy.Regexp(`(?i)^(authorization|.*api-key|.*account-id)$`)
