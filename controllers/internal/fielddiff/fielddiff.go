// Package fielddiff says which fields differ between two values that hold no secret.
package fielddiff

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/credkeel/credkeel/controllers/internal/text"
)

const maxValueBytes = 300

// Between returns a line for each difference between the JSON of two values, such as `spec.mode: "Observe" -> "Enforce"`.
func Between[T any](path string, before, after T) ([]string, error) {
	var values []any
	encoded, err := json.Marshal([]T{before, after})
	if err == nil {
		err = json.Unmarshal(encoded, &values)
	}
	if err != nil {
		return nil, err
	}
	return diff(path, values[0], values[1]), nil
}

func diff(path string, before, after any) (lines []string) {
	oldMap, wasMap := before.(map[string]any)
	newMap, isMap := after.(map[string]any)
	oldList, wasList := before.([]any)
	newList, isList := after.([]any)
	switch {
	case reflect.DeepEqual(before, after):
		return nil
	case wasMap && isMap:
		keys := slices.AppendSeq(slices.Collect(maps.Keys(oldMap)), maps.Keys(newMap))
		for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
			lines = append(lines, diff(path+"."+key, oldMap[key], newMap[key])...)
		}
		return lines
	case wasList && isList:
		return diffLists(path, oldList, newList)
	default:
		return []string{fmt.Sprintf("%s: %s -> %s", path, show(before), show(after))}
	}
}

// diffLists first sets aside the items that both have, so that one which is inserted does not change all that follow.
func diffLists(path string, before, after []any) (lines []string) {
	var removed, added, kept []int
	for i, item := range before {
		at := -1
		for j := range after {
			if reflect.DeepEqual(item, after[j]) && !slices.Contains(kept, j) {
				at = j
				break
			}
		}
		if at < 0 {
			removed = append(removed, i)
		} else {
			kept = append(kept, at)
		}
	}
	for j := range after {
		if !slices.Contains(kept, j) {
			added = append(added, j)
		}
	}
	// As many objects in as out are taken to be edited.
	if len(removed) == len(added) && len(added) > 0 && reflect.ValueOf(after[added[0]]).Kind() == reflect.Map {
		for n, j := range added {
			at := fmt.Sprintf("%s[%d]", path, j)
			if removed[n] != j {
				lines = append(lines, fmt.Sprintf("%s: moved from [%d]", at, removed[n]))
			}
			lines = append(lines, diff(at, before[removed[n]], after[j])...)
		}
		removed, added = nil, nil
	}
	for _, i := range removed {
		lines = append(lines, fmt.Sprintf("%s[%d]: remove %s", path, i, show(before[i])))
	}
	for _, j := range added {
		lines = append(lines, fmt.Sprintf("%s[%d]: add %s", path, j, show(after[j])))
	}
	if !slices.IsSorted(kept) {
		lines = append(lines, path+": the order changes")
	}
	return lines
}

func show(value any) string {
	if value == nil {
		return "unset"
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It was decoded from JSON.
	return text.Line(strings.TrimSpace(encoded.String()), maxValueBytes)
}
