package wire

import (
	"bytes"

	"relay/caller/api"
)

// Bounds on the shape of a JSON body, as decoding costs far more memory for
// each level and each value than they take to send.
const (
	MaxNesting = 512
	MaxValues  = 20_000
)

// Measure estimates how many values some JSON has, without decoding or
// checking it. It refuses nesting past MaxNesting.
func Measure(data []byte) (values int, err error) {
	for i, depth := 0, 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			i = endOfString(data, i)
		case ',':
			values++
		case ']', '}':
			depth = max(0, depth-1)
		case '[', '{':
			values++
			if depth++; depth > MaxNesting {
				return 0, api.RequestTooLarge.Errorf("the body is nested more than %d levels deep", MaxNesting).WithHint("send such JSON as a string")
			}
		}
	}
	return values, nil
}

func endOfString(data []byte, quote int) int {
	for {
		next := bytes.IndexByte(data[quote+1:], '"')
		if next < 0 {
			return len(data)
		}
		content := data[quote+1 : quote+1+next]
		quote += 1 + next
		if backslashes := len(content) - len(bytes.TrimRight(content, `\`)); backslashes%2 == 0 {
			return quote
		}
	}
}

// CountValues is Measure for JSON that is decoded whole, and also refuses more than MaxValues.
func CountValues(data []byte) (values int, err error) {
	if values, err = Measure(data); values > MaxValues {
		err = api.RequestTooLarge.Errorf("the body has more than %d JSON values", MaxValues).WithHint("send fewer parts, fields or list items")
	}
	return values, err
}
