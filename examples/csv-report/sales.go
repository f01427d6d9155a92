package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/big"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

const bom = "\uFEFF"

var columns = []string{"date", "region", "product", "amount"}

// Two decimals at most, as 1.234 is over a thousand in much of the world.
var plainAmount = regexp.MustCompile(`^[-+]?(\d+|\d*\.\d\d?)$`)

// encoding/csv forgives spaces before an opening quote but not after a closing one.
var spaceAfterQuote = regexp.MustCompile(`("[^"]*") *`)

type sale struct {
	date            time.Time
	region, product string
	amount          *big.Rat
}

// load reads the file. Callers see its errors, so they omit the directory.
func load(path string) ([]sale, error) {
	name := filepath.Base(path)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w; check the path that csv-report was given", name, errors.Unwrap(err))
	}
	sales, line, err := parse(string(data))
	if err != nil {
		return nil, fmt.Errorf("%s line %d: %w", name, line, err)
	}
	return sales, nil
}

// parse returns the sales in text, or the line at fault.
func parse(text string) (sales []sale, line int, err error) {
	text = strings.NewReplacer(bom, "", "\r\n", "\n", "\r", "\n").Replace(text)
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return nil, i + 1, errors.New("the text is not UTF-8; save the file as CSV UTF-8")
		}
	}
	reader := csv.NewReader(strings.NewReader(spaceAfterQuote.ReplaceAllString(text, "$1")))
	reader.Comma = separator(text)
	reader.TrimLeadingSpace = reader.Comma != '\t' // It would swallow empty fields.
	reader.FieldsPerRecord = -1
	var header []string
	for {
		fields, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, bad.StartLine, errors.New(`a quote is out of place; close each quoted field, and write a " inside one as ""`)
		}
		for i, field := range fields {
			fields[i] = strings.Join(strings.Fields(field), " ")
		}
		switch {
		case strings.Join(fields, "") == "": // Spreadsheets save an empty row as commas.
		case header == nil:
			header, err = parseHeader(fields)
		default:
			var s sale
			s, err = parseSale(header, fields)
			sales = append(sales, s)
		}
		if err != nil {
			line, _ = reader.FieldPos(0)
			return nil, line, err
		}
	}
	if header == nil {
		return nil, 1, fmt.Errorf("the file is empty; start it with the header %s", strings.Join(columns, ","))
	}
	return sales, 0, nil
}

// separator is the one that the header uses: spreadsheets differ by country.
func separator(text string) rune {
	header, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	for _, candidate := range ";\t" {
		if strings.Count(header, string(candidate)) > strings.Count(header, ",") {
			return candidate
		}
	}
	return ','
}

func parseHeader(fields []string) ([]string, error) {
	for i, field := range fields {
		fields[i] = strings.ToLower(field)
	}
	for _, column := range columns {
		i := slices.Index(fields, column)
		if i < 0 {
			return nil, fmt.Errorf("no %q column in %.60q; start the file with the header %s", column, strings.Join(fields, ","), strings.Join(columns, ","))
		}
		if slices.Contains(fields[i+1:], column) {
			return nil, fmt.Errorf("two %q columns; rename one", column)
		}
	}
	return fields, nil
}

func parseSale(header, fields []string) (sale, error) {
	if len(fields) != len(header) {
		return sale{}, fmt.Errorf("%d fields where the header has %d; give every column a field, and quote any that holds a comma", len(fields), len(header))
	}
	field := func(column string) string { return fields[slices.Index(header, column)] }
	for _, column := range columns {
		if field(column) == "" {
			return sale{}, fmt.Errorf("%s is empty; fill it in or remove the row", column)
		}
	}
	date, err := time.Parse("2006-1-2", field("date"))
	if err != nil {
		return sale{}, fmt.Errorf("date %.40q is not a valid year-month-day; write it like 2026-01-31", field("date"))
	}
	if !plainAmount.MatchString(field("amount")) {
		return sale{}, fmt.Errorf("amount %.40q is not a plain number with up to two decimals; write it like 1234.50", field("amount"))
	}
	amount, _ := new(big.Rat).SetString(field("amount"))
	return sale{date, field("region"), field("product"), amount}, nil
}
