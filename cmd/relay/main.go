// Command relay publishes a local command to teammates and their agents, and
// calls commands published that way.
package main

import "os"

func main() { os.Exit(execute(os.Args[1:])) }
