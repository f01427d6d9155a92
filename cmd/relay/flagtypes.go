package main

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"relay/internal/text"
)

// duration takes 90s or 10m as well as bare seconds.
type duration time.Duration

func (d *duration) UnmarshalText(value []byte) error {
	parsed, err := text.ParseDuration(string(value))
	*d = duration(parsed)
	return err
}

// timeLimit is a duration above zero.
type timeLimit time.Duration

func (l *timeLimit) UnmarshalText(value []byte) error {
	err := (*duration)(l).UnmarshalText(value)
	if err == nil && *l == 0 {
		return errors.New("it must be more than zero")
	}
	return err
}

// count is a whole number, zero or more.
type count int

func (c *count) UnmarshalText(value []byte) error { return parseWhole(value, 0, (*int)(c)) }

// limit is a whole number above zero.
type limit int

func (l *limit) UnmarshalText(value []byte) error { return parseWhole(value, 1, (*int)(l)) }

type port uint16

func (p *port) UnmarshalText(value []byte) error {
	number, err := strconv.ParseUint(string(value), 10, 16)
	if err != nil {
		return fmt.Errorf("%q must be a number from 0 to 65535", value)
	}
	*p = port(number)
	return nil
}

func parseWhole(value []byte, least int, into *int) (err error) {
	const most = math.MaxInt / 1024 // leaves room for arithmetic
	if *into, err = strconv.Atoi(strings.TrimSpace(string(value))); err != nil || *into < least || *into > most {
		return fmt.Errorf("%q must be a whole number, at least %d", value, least)
	}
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
