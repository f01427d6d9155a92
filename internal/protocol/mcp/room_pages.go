package mcp

import (
	"maps"
	"slices"
	"sort"

	"relay/internal/room"
	"relay/internal/text"
	"relay/internal/wire"
)

// roomPageBytes leaves space for a hint within the 10,000 bytes that Codex shows its model.
const roomPageBytes = 8500

func jsonSize(value any) int { return len(wire.Marshal(value)) }

// fitMail leaves the messages that do not fit on one page unread. It keeps at least one.
func fitMail(result *room.Result) {
	all, fitting := result.Messages, result.Mail
	fitting.Messages = nil
	const spare = 100 // for "more", a longer cursor and a reworded hint
	size := jsonSize(fitting) + spare
	for i, message := range all {
		if size += jsonSize(message) + 1; i > 0 && size > roomPageBytes {
			result.Messages, result.More, result.Cursor = all[:i], true, all[i-1].ID
			result.Raw = wire.Marshal(result.Mail)
			return
		}
	}
}

// splitJSON cuts a decoded value into a head of at most limit bytes and a rest
// of the same shape, in which its texts and lists go on. Either can be nil.
func splitJSON(value any, limit int) (head, rest any) {
	if jsonSize(value) <= limit {
		return value, nil
	}
	switch value := value.(type) {
	case string:
		tooLong := sort.Search(min(len(value), max(0, limit)), func(n int) bool { return jsonSize(text.Head(value, n)) > limit })
		if start := text.Head(value, max(0, tooLong-1)); start != "" {
			return start, value[len(start):]
		}
	case []any:
		return splitList(value, limit)
	case map[string]any:
		return splitObject(value, limit)
	}
	return nil, value
}

// splitList cuts an item only if it is the first.
func splitList(list []any, limit int) (head, rest any) {
	whole := 0
	for size := len("["); whole < len(list); whole++ {
		if size += jsonSize(list[whole]) + len(","); size > limit {
			break
		}
	}
	if whole > 0 {
		return list[:whole], list[whole:]
	} else if len(list) > 0 {
		if start, end := splitJSON(list[0], limit-len("[]")); start != nil {
			return []any{start}, append([]any{end}, list[1:]...)
		}
	}
	return nil, list
}

func splitObject(object map[string]any, limit int) (head, rest any) {
	first, later := map[string]any{}, maps.Clone(object)
	var others []string
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if isLabel(name) {
			first[name] = object[name]
		} else {
			others = append(others, name)
		}
	}
	// Small fields first, so that a long text does not hold up a status.
	slices.SortStableFunc(others, func(a, b string) int { return jsonSize(object[a]) - jsonSize(object[b]) })
	labels := len(first)
	for _, name := range others {
		start, end := splitJSON(object[name], limit-jsonSize(first)-jsonSize(name)-len(",:"))
		if start != nil || end == nil {
			first[name] = start
		}
		if later[name] = end; end != nil {
			break
		}
		delete(later, name)
	}
	if len(first) == labels {
		return nil, object
	}
	return first, later
}

// isLabel reports whether a field says what its object is, and so is on each of its pages.
func isLabel(name string) bool {
	return slices.Contains([]string{"id", "ask_id", "type", "from", "role", "version"}, name)
}
