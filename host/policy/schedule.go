package policy

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a container may have no zones

	"github.com/robfig/cron/v3"

	"github.com/sluice/sluice/host/sys/fault"
)

const scheduleHint = `Give a minute, an hour, a day of the month, a month and a day of the week, as in "0 3 * * mon". "@daily" and "@every 6h" work too.`

// Schedule is a cron schedule in a time zone. The zero value never fires.
type Schedule struct {
	// It has times on the wall clock, which are written as if they were UTC, or else an interval.
	times *cron.SpecSchedule
	every time.Duration
	zone  *time.Location
}

// ParseZone returns the time zone that has a name, or for "" UTC.
func ParseZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local { // which differs from host to host
		return nil, fault.Invalid.New("there is no time zone %.80q", name).
			WithHint(`Give a name from the IANA database, with its capitals, such as "Europe/Berlin", "America/New_York" or "UTC".`)
	}
	return zone, nil
}

// ParseSchedule reads the five fields of a crontab line, a name such as "@daily", or "@every 6h".
func ParseSchedule(spec string, zone *time.Location) (Schedule, error) {
	fields := strings.Fields(strings.ToLower(spec))
	refuse := func(cause, hint string) (Schedule, error) {
		return Schedule{}, fault.Invalid.New("%.80q is not a schedule: %.200s", spec, cause).WithHint("%s", hint)
	}
	switch {
	case strings.Contains(spec, "="):
		return refuse("it cannot name a time zone", `Give that as "time_zone".`)
	case len(fields) > 0 && fields[0] == "@every":
		every, err := time.ParseDuration(strings.Join(fields[1:], ""))
		if err != nil || every < time.Second || every > 366*24*time.Hour {
			return refuse("@every takes a time from a second to a year, in h, m or s", `Write it as in "@every 90m" or, for two days, "@every 48h".`)
		}
		return Schedule{every: every, zone: zone}, nil
	case len(fields) == 5:
		if err := checkSteps(fields); err != nil {
			return refuse(err.Error(), `For an even interval, write "@every 90m".`)
		}
		fields[3], fields[4] = shortNames(fields[3]), sundayFirst(shortNames(fields[4]))
	}
	parsed, err := cron.ParseStandard(strings.Join(fields, " "))
	if err != nil {
		return refuse(err.Error(), scheduleHint)
	}
	times, _ := parsed.(*cron.SpecSchedule) // only @every gives another type
	times.Location = time.UTC
	if slices.Contains([]uint64{times.Minute, times.Hour, times.Dom, times.Month, times.Dow}, 0) {
		return refuse("a field is empty", scheduleHint)
	}
	if times.Next(time.Unix(0, 0)).IsZero() { // the library looks five years ahead, which have every date
		return refuse("it never fires, since none of its months has that day", "Choose another day of the month.")
	}
	return Schedule{times: times, zone: zone}, nil
}

// checkSteps refuses a step that is longer than its field, such as */90 for minutes, which cron reads as hourly.
func checkSteps(fields []string) error {
	for i, longest := range []int{60, 24, 31, 12, 7} {
		for item := range strings.SplitSeq(fields[i], ",") {
			_, text, _ := strings.Cut(item, "/")
			if step, _ := strconv.Atoi(text); step > longest {
				return fault.Invalid.New("the step in %q is longer than its field", item)
			}
		}
	}
	return nil
}

// shortNames cuts the names of months and days to the three letters that the library knows.
func shortNames(field string) string {
	for i := range 12 {
		for _, name := range []string{time.Month(i + 1).String(), time.Weekday(i % 7).String()} {
			name = strings.ToLower(name)
			field = strings.ReplaceAll(field, name, name[:3])
		}
	}
	return field
}

// sundayFirst rewrites the days of the week for the library, which knows Sunday only as the first.
func sundayFirst(field string) string {
	days := []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}
	toSunday := regexp.MustCompile(`^([0-6]|mon|tue|wed|thu|fri|sat)-(?:7|sun)(?:/([1-7]))?$`)
	items := strings.Split(field, ",")
	for i, item := range items {
		if item == "7" {
			items[i] = "0"
		} else if m := toSunday.FindStringSubmatch(item); m != nil && item != "0-sun" {
			first, err := strconv.Atoi(m[1])
			if err != nil {
				first = slices.Index(days, m[1])
			}
			step, _ := strconv.Atoi(cmp.Or(m[2], "1"))
			var each []string
			for day := first; day <= len(days); day += step {
				each = append(each, days[day%len(days)])
			}
			items[i] = strings.Join(each, ",")
		}
	}
	return strings.Join(items, ",")
}

// Next returns when it first fires after a time, or zero if it never does. A time of day that the
// clocks skip fires as they change, and one that they repeat fires the first time only. A schedule
// for every hour keeps its pace through both.
func (s Schedule) Next(after time.Time) time.Time {
	const everyHour = 1<<24 - 1
	switch {
	case s.every > 0:
		return after.Add(s.every).In(s.zone)
	case s.times == nil:
		return time.Time{}
	case s.times.Hour&everyHour == everyHour:
		local := *s.times
		local.Location = s.zone
		return local.Next(after.In(s.zone))
	}
	// In a zone, the library would skip the one kind of time and fire twice for the other.
	for wall := s.times.Next(after.Add(s.offset(after)).UTC()); !wall.IsZero(); wall = s.times.Next(wall) {
		if at := s.reached(wall); at.After(after) {
			return at.In(s.zone)
		}
	}
	return time.Time{}
}

func (s Schedule) offset(at time.Time) time.Duration {
	_, seconds := at.In(s.zone).Zone()
	return time.Duration(seconds) * time.Second
}

// reached returns the first instant at which the zone's clocks show a time, or a later one.
func (s Schedule) reached(wall time.Time) time.Time {
	const day = 24 * time.Hour
	before, after := s.offset(wall.Add(-day)), s.offset(wall.Add(day))
	for _, offset := range []time.Duration{before, after} {
		if at := wall.Add(-offset); s.offset(at) == offset {
			return at
		}
	}
	change, _ := wall.Add(-before).In(s.zone).ZoneBounds()
	return change
}
