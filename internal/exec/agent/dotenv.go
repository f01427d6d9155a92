package agent

import (
	"maps"
	"strings"

	"github.com/joho/godotenv"
)

// parseDotenv skips a line that it cannot read, as the CLIs do.
func parseDotenv(saved string) map[string]string {
	all := map[string]string{}
	for line := range strings.Lines(saved) {
		entry, _ := godotenv.Unmarshal(line)
		maps.Copy(all, entry)
	}
	return all
}
