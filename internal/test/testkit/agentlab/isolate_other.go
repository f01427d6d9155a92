//go:build !linux

package agentlab

import "errors"

func isolate() error { return errors.New("network namespaces need Linux") }
