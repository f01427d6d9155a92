package main

import (
	"fmt"
	"strings"
)

var groupings = map[string]func(sale) string{
	"region":  func(s sale) string { return s.region },
	"product": func(s sale) string { return s.product },
	"month":   func(s sale) string { return s.date.Format("2006-01") },
}

// parseRequest returns the name of the grouping that text asks for.
func parseRequest(text string) (string, error) {
	// A follow-up arrives as a transcript that ends with the new request.
	const turn = "\n\nUser: "
	if i := strings.LastIndex(text, turn); i >= 0 {
		text = text[i+len(turn):]
	}
	text = strings.Join(strings.Fields(strings.TrimPrefix(text, bom)), " ")
	by := strings.TrimPrefix(strings.ToLower(text), "by ")
	if groupings[by] == nil {
		return "", fmt.Errorf(`unknown request %.60q; ask for "by region", "by product" or "by month"`, text)
	}
	return by, nil
}
