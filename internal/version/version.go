// Package version says which relay this is.
package version

// Number is replaced at release, by the linker.
var Number = "0.2.0"
