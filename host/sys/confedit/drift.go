package confedit

import (
	"maps"
	"reflect"
	"slices"
)

// drift is how a decoded JSON or TOML value differs from the one that Sluice wrote,
// whatever their layout.
type drift struct {
	// added are the keys that someone else has put in.
	added []string
	// Of Sluice's own values, these count the ones that are as they were, gone and different.
	kept, missing, changed int
}

func driftOf(now, written any) drift { return drift{}.measure(nil, now, written) }

// onlyAdds reports whether all that Sluice wrote is still there.
func (d drift) onlyAdds() bool { return d.missing+d.changed == 0 }

// replaces reports whether other keys have taken the place of some of Sluice's, as a
// server's URL may that of its command. Putting those back could break it.
func (d drift) replaces() bool { return d.missing > 0 && len(d.added) > 0 }

func (d drift) measure(path []string, now, written any) drift {
	nowTable, isTable := now.(map[string]any)
	writtenTable, wasTable := written.(map[string]any)
	nowList, _ := now.([]any)
	writtenList, _ := written.([]any)
	switch {
	case isTable && wasTable:
		for _, key := range slices.Sorted(maps.Keys(nowTable)) {
			if value, ours := writtenTable[key]; ours {
				d = d.measure(append(path, key), nowTable[key], value)
			} else if !isEmpty(nowTable[key]) {
				d.added = append(d.added, keyName(append(path, key)))
			}
		}
		for key, value := range writtenTable {
			if _, there := nowTable[key]; !there && !isEmpty(value) {
				d.missing++
			}
		}
	case len(nowList) == len(writtenList) && len(nowList) > 0:
		for i := range nowList {
			d = d.measure(path, nowList[i], writtenList[i])
		}
	case reflect.DeepEqual(now, written):
		d.kept++
	default:
		d.changed++
	}
	return d
}

// isEmpty reports whether a value is a table or a list with nothing in it, which
// programs add and drop as they please.
func isEmpty(value any) bool {
	v := reflect.ValueOf(value)
	return (v.Kind() == reflect.Map || v.Kind() == reflect.Slice) && v.Len() == 0
}
