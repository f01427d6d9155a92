// Command csv-report totals a CSV file of sales. The publisher names the file;
// the request, on standard input, can only choose among fixed reports.
package main

import (
	"fmt"
	"io"
	"os"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Println("usage: csv-report FILE, with the request on standard input")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Stdin, os.Stdout); err != nil {
		// relay shows callers the end of a failed run's stdout, but not its stderr.
		fmt.Println(err)
		os.Exit(1)
	}
}

func run(path string, stdin io.Reader, stdout io.Writer) error {
	text, err := io.ReadAll(stdin)
	if err != nil {
		return err
	}
	by, err := parseRequest(string(text))
	if err != nil {
		return err
	}
	sales, err := load(path)
	if err != nil {
		return err
	}
	return report(stdout, sales, by)
}
