package wire

import (
	"slices"

	"relay/caller/api"
)

// Among returns those of the choices that the key is for.
func (g Grant) Among(choices []api.Choice) []api.Choice {
	return slices.DeleteFunc(slices.Clone(choices), func(choice api.Choice) bool { return !g.Allows(choice.Name) })
}
