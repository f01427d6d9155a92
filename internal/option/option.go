// Package option reads numbers and times alike in flags and in TOML.
package option

import (
	"bytes"
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2/unstable"

	"relay/internal/text"
)

// Types returns what reads a plain int or time.Duration, by the field's type tag.
func Types() map[string]reflect.Type {
	return map[string]reflect.Type{
		"count": reflect.TypeFor[Count](), "limit": reflect.TypeFor[Limit](),
		"timelimit": reflect.TypeFor[TimeLimit](), "grace": reflect.TypeFor[grace](),
	}
}

// grace is a Duration that keeps a written zero as -1, as zero means the default.
type grace time.Duration

func (g *grace) UnmarshalText(value []byte) error {
	err := (*Duration)(g).UnmarshalText(value)
	*g = cmp.Or(*g, -1)
	return err
}

func (g *grace) UnmarshalTOML(raw []byte) error { return unmarshalAsFlag(raw, g) }

// Duration takes 90s or 10m as well as bare seconds.
type Duration time.Duration

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(value []byte) error {
	parsed, err := text.ParseDuration(string(value))
	*d = Duration(parsed)
	return err
}

// TimeLimit is a Duration above zero.
type TimeLimit time.Duration

// UnmarshalText implements encoding.TextUnmarshaler.
func (l *TimeLimit) UnmarshalText(value []byte) error {
	err := (*Duration)(l).UnmarshalText(value)
	if err == nil && *l == 0 {
		return errors.New("it must be more than zero")
	}
	return err
}

// Count is a whole number, zero or more.
type Count int

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *Count) UnmarshalText(value []byte) error { return parseWhole(value, 0, (*int)(c)) }

// Limit is a whole number above zero.
type Limit int

// UnmarshalText implements encoding.TextUnmarshaler.
func (l *Limit) UnmarshalText(value []byte) error { return parseWhole(value, 1, (*int)(l)) }

func parseWhole(value []byte, least int, into *int) (err error) {
	const most = math.MaxInt / 1024 // leaves room for arithmetic
	if *into, err = strconv.Atoi(strings.TrimSpace(string(value))); err != nil || *into < least || *into > most {
		return fmt.Errorf("%q must be a whole number, at least %d", value, least)
	}
	return nil
}

// UnmarshalTOML reads it as a flag.
func (d *Duration) UnmarshalTOML(raw []byte) error { return unmarshalAsFlag(raw, d) }

// UnmarshalTOML reads it as a flag.
func (l *TimeLimit) UnmarshalTOML(raw []byte) error { return unmarshalAsFlag(raw, l) }

// UnmarshalTOML reads it as a flag.
func (c *Count) UnmarshalTOML(raw []byte) error { return unmarshalAsFlag(raw, c) }

// UnmarshalTOML reads it as a flag.
func (l *Limit) UnmarshalTOML(raw []byte) error { return unmarshalAsFlag(raw, l) }

// unmarshalAsFlag is needed as the library would skip the checks, and read a bare 5 as 5 ns.
func unmarshalAsFlag(raw []byte, into encoding.TextUnmarshaler) error {
	if err := into.UnmarshalText(bytes.ReplaceAll(bytes.Trim(raw, `"'`), []byte("_"), nil)); err != nil {
		return unstable.NewParserError(raw, "%v", err)
	}
	return nil
}
