package main

import (
	"fmt"
	"io"
	"maps"
	"math/big"
	"slices"
	"text/tabwriter"
)

type total struct {
	count  int
	amount big.Rat
}

func (t *total) add(s sale) {
	t.count++
	t.amount.Add(&t.amount, s.amount)
}

func report(w io.Writer, sales []sale, by string) error {
	var all total
	groups := map[string]*total{}
	for _, s := range sales {
		name := groupings[by](s)
		if groups[name] == nil {
			groups[name] = new(total)
		}
		groups[name].add(s)
		all.add(s)
	}

	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	row := func(name string, count any, amount string) {
		_, _ = fmt.Fprintf(table, "%s\t%5v\t%10s\n", name, count, amount)
	}
	row(by, "sales", "amount")
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		row(name, groups[name].count, groups[name].amount.FloatString(2))
	}
	row("total", all.count, all.amount.FloatString(2))
	return table.Flush()
}
