package a2a

import (
	"maps"
	"slices"
	"strings"

	"relay/internal/wire"
)

// metadataOf returns the JSON fields of facts, with each name in A2A's camelCase beside relay's own.
func metadataOf(facts any) (metadata map[string]any) {
	_ = wire.Unmarshal(wire.Marshal(facts), &metadata)
	addCamelCase(metadata)
	return metadata
}

func addCamelCase(object map[string]any) {
	for _, name := range slices.Collect(maps.Keys(object)) {
		if inner, isObject := object[name].(map[string]any); isObject {
			addCamelCase(inner)
		}
		words := strings.Split(name, "_")
		for i, word := range words {
			if i > 0 && word != "" {
				words[i] = strings.ToUpper(word[:1]) + word[1:]
			}
		}
		object[strings.Join(words, "")] = object[name]
	}
}
