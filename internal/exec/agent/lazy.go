package agent

import (
	"regexp"
	"sync"
)

// lazyRegexp compiles at first use, which most of relay's commands never come to.
func lazyRegexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
