package engine

import (
	"fmt"
	"runtime/debug"
)

// panicError is a fault of relay's own that ended one run.
type panicError struct {
	value any
	stack []byte
}

func (p *panicError) Error() string { return fmt.Sprint(p.value) }

// Recover, when deferred, hands a panic to fail as the error of one run.
func Recover(fail func(error)) {
	if value := recover(); value != nil {
		fail(&panicError{value, debug.Stack()})
	}
}
