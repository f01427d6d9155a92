package main

import (
	"encoding"
	"fmt"
	"net/netip"
	"reflect"
	"runtime"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"relay/internal/option"
)

type (
	duration  = option.Duration
	timeLimit = option.TimeLimit
	count     = option.Count
	limit     = option.Limit
)

// decodeAs reads a flag as one of option.Types, into a field of a plain type.
func decodeAs(kind reflect.Type) kong.MapperFunc {
	return func(ctx *kong.DecodeContext, target reflect.Value) error {
		var written string
		if err := ctx.Scan.PopValueInto("number or time", &written); err != nil {
			return err
		}
		value := reflect.New(kind)
		err := value.Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(written))
		target.Set(value.Elem().Convert(target.Type()))
		return err
	}
}

type port uint16

func (p *port) UnmarshalText(value []byte) error {
	number, err := strconv.ParseUint(string(value), 10, 16)
	if err != nil {
		return fmt.Errorf("%q must be a number from 0 to 65535", value)
	}
	*p = port(number)
	return nil
}

// cidr is a range of addresses, or one.
type cidr struct{ netip.Prefix }

func (n *cidr) UnmarshalText(value []byte) (err error) {
	written := strings.TrimSpace(string(value))
	if one, err := netip.ParseAddr(written); err == nil {
		written = fmt.Sprint(one.Unmap(), "/", one.Unmap().BitLen())
	}
	if n.Prefix, err = netip.ParsePrefix(written); err != nil || n.Addr().Is4In6() {
		return fmt.Errorf("%q must be an address or a range, as in 10.0.0.5 or 10.0.0.0/24", value)
	}
	return nil
}

// decodeShellLine reads a line of the publisher's as the arguments that run it.
func decodeShellLine(ctx *kong.DecodeContext, target reflect.Value) error {
	argv := []string{"sh", "-c", ""}
	if runtime.GOOS == "windows" {
		argv = []string{"cmd", "/c", ""}
	}
	target.Set(reflect.ValueOf(argv))
	return decodeExactString(ctx, target.Index(2))
}
